// Command load sends a server small Cholesky factorizations from many connections, checks every answer, and prints the rate.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
)

const warmUp = time.Second

// caller is one connection. Each has a matrix of its own, so an answer that is sent to the wrong caller is noticed.
type caller struct {
	client      http.Client
	body, reply []byte
	want        []float64
	latencies   []time.Duration
}

func newCaller(n int, seed uint64) (*caller, error) {
	// a = g·gᵀ is positive definite and well conditioned, for a random g that is twice as wide as it is tall.
	random := rand.New(rand.NewPCG(seed, 0))
	g := mat.NewDense(n, 2*n, nil)
	g.Apply(func(int, int, float64) float64 { return random.NormFloat64() / math.Sqrt(float64(n)) }, g)
	var a mat.SymDense
	var cholesky mat.Cholesky
	var factor mat.TriDense
	a.SymOuterK(1, g)
	if !cholesky.Factorize(&a) {
		return nil, errors.New("the random matrix is not positive definite")
	}
	cholesky.LTo(&factor)

	input := array.NewArray(array.NewSpec(array.Float64, n, n))
	copy(array.Elements[float64](input.Data), mat.DenseCopyOf(&a).RawMatrix().Data)
	body := slices.Concat(codec.NPYHeader(input.Spec), input.Data)
	return &caller{
		client: http.Client{Transport: &http.Transport{}}, body: body, reply: make([]byte, len(body)),
		want: mat.DenseCopyOf(&factor).RawMatrix().Data,
	}, nil
}

func (c *caller) call(url string) (err error) {
	response, err := c.client.Post(url, codec.NPY.MediaType(), bytes.NewReader(c.body))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	if length, err := io.ReadFull(response.Body, c.reply); err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %.300q", response.Status, c.reply[:length])
	}
	for i, got := range array.Elements[float64](c.reply[len(c.reply)-8*len(c.want):]) {
		if !(math.Abs(got-c.want[i]) <= 1e-12) {
			return fmt.Errorf("entry %d of a factor is %v, not %v", i, got, c.want[i])
		}
	}
	return nil
}

// run calls until end, and times the calls that start from begin on.
func (c *caller) run(url string, begin, end time.Time) error {
	for start := time.Now(); start.Before(end); start = time.Now() {
		if err := c.call(url); err != nil {
			return err
		}
		if start.After(begin) {
			c.latencies = append(c.latencies, time.Since(start))
		}
	}
	return nil
}

func load(url string, connections, n int, duration time.Duration) (err error) {
	callers := make([]*caller, connections)
	for i := range callers {
		if callers[i], err = newCaller(n, uint64(i)); err != nil {
			return err
		}
	}
	begin, failures := time.Now().Add(warmUp), make([]error, connections)
	var running sync.WaitGroup
	for i, c := range callers {
		running.Go(func() { failures[i] = c.run(url+"/v1/potrf", begin, begin.Add(duration)) })
	}
	running.Wait()
	took := time.Since(begin)

	var latencies []time.Duration
	for i, c := range callers {
		if failures[i] != nil {
			return failures[i]
		}
		latencies = append(latencies, c.latencies...)
	}
	slices.Sort(latencies)
	if len(latencies) == 0 {
		return errors.New("no job was timed: give a longer -duration")
	}
	fmt.Printf("%.0f jobs a second, no error in %d, %.1f ms at the 99th percentile\n",
		float64(len(latencies))/took.Seconds(), len(latencies), latencies[len(latencies)*99/100].Seconds()*1e3)
	return nil
}

func main() {
	url := flag.String("url", "http://127.0.0.1:8080", "the server")
	connections := flag.Int("connections", 64, "how many call at once")
	n := flag.Int("n", 64, "the order of the matrices")
	duration := flag.Duration("duration", 5*time.Second, "how long to measure, after a second's warm-up")
	flag.Parse()
	if *connections < 1 || *n < 1 {
		fmt.Fprintln(os.Stderr, "load: -connections and -n must be positive")
		os.Exit(2)
	}
	if err := load(*url, *connections, *n, *duration); err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}
