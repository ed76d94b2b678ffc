// Command goclient is the Go client's side of bench/go_client.py. For each line of its input, which names a function, it makes one
// call, checks the result, and prints how many milliseconds the call took.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/client"
)

// tolerance is for the relative error of a product with a random vector, as in the driver.
const tolerance = 1e-8

type benchmark struct {
	client *client.Client
	// a and b are random. definite's lower triangle is that of a positive definite matrix. v is the right side, and the probe.
	a, b, definite *mat.Dense
	v              []float64
	stored         *client.Handle
}

func random(count int) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = rand.Float64() - 0.5
	}
	return values
}

func vector(values []float64) blas64.Vector {
	return blas64.Vector{N: len(values), Inc: 1, Data: values}
}

func times(m *mat.Dense, v []float64) []float64 {
	product := make([]float64, len(v))
	blas64.Gemv(blas.NoTrans, 1, m.RawMatrix(), vector(v), 0, vector(product))
	return product
}

// call makes one call. Its check gives two vectors that must agree, and takes O(n²) time.
func (b *benchmark) call(ctx context.Context, function string) (check func() (got, want []float64), err error) {
	n := len(b.v)
	switch function {
	case "cholesky":
		l, err := b.client.Cholesky(ctx, b.definite)
		return func() (got, want []float64) {
			// As a full matrix, so that the zeros above the diagonal are checked too.
			full, half := mat.NewDense(n, n, l.RawTriangular().Data), slices.Clone(b.v)
			blas64.Trmv(blas.Trans, l.RawTriangular(), vector(half))
			want = make([]float64, n)
			symmetric := blas64.Symmetric{Uplo: blas.Lower, N: n, Stride: n, Data: b.definite.RawMatrix().Data}
			blas64.Symv(1, symmetric, vector(b.v), 0, vector(want))
			return times(full, half), want
		}, err
	case "matmul":
		c, err := b.client.Mul(ctx, b.a, b.b)
		return func() (got, want []float64) { return times(c, b.v), times(b.a, times(b.b, b.v)) }, err
	case "lu_factor":
		lu, pivots, err := b.client.LU(ctx, b.a)
		return func() (got, want []float64) {
			got, want = slices.Clone(b.v), times(b.a, b.v)
			factor := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: n, Data: lu.RawMatrix().Data}
			blas64.Trmv(blas.NoTrans, factor, vector(got))
			factor.Uplo, factor.Diag = blas.Lower, blas.Unit
			blas64.Trmv(blas.NoTrans, factor, vector(got))
			for i, other := range pivots {
				want[i], want[other] = want[other], want[i]
			}
			return got, want
		}, err
	case "solve":
		x, err := b.client.Solve(ctx, b.a, b.v)
		return func() (got, want []float64) { return times(b.a, x.RawMatrix().Data), b.v }, err
	case "put":
		b.stored, err = b.client.Put(ctx, b.a, nil)
		return nil, err
	case "get":
		values, err := b.stored.Get(ctx)
		if err != nil {
			return nil, err
		}
		a, err := values.Dense()
		return func() (got, want []float64) { return times(a, b.v), times(b.a, b.v) }, err
	}
	return nil, errors.New("there is no such function")
}

func (b *benchmark) measure(ctx context.Context, function string) (time.Duration, error) {
	start := time.Now()
	check, err := b.call(ctx, function)
	took := time.Since(start)
	if err != nil || check == nil {
		return took, err
	}
	got, want := check()
	if relative := floats.Distance(got, want, 2) / floats.Norm(want, 2); !(relative <= tolerance) {
		return 0, fmt.Errorf("the result is wrong: its relative error is %g", relative)
	}
	if function == "get" {
		err = b.stored.Free(ctx)
	}
	return took, err
}

func main() {
	url, n := flag.String("url", "", "the server"), flag.Int("n", 8192, "the order of the matrices")
	flag.Parse()
	c, err := client.New(client.Config{URL: *url})
	if err != nil {
		log.Fatal(err)
	}
	b := benchmark{client: c, a: mat.NewDense(*n, *n, random(*n**n)), b: mat.NewDense(*n, *n, random(*n**n)), v: random(*n)}
	b.definite = mat.DenseCopyOf(b.a)
	for i := range *n {
		b.definite.Set(i, i, float64(*n))
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		took, err := b.measure(context.Background(), lines.Text())
		if err != nil {
			log.Fatalf("the Go client's %s: %v", lines.Text(), err)
		}
		fmt.Println(took.Seconds() * 1e3)
	}
}
