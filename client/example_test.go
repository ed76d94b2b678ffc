package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/linalgd/linalgd/client"
)

func Example() {
	c, err := client.New(client.Config{}) // $LINALGD_URL and $LINALGD_TOKEN
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	a := mat.NewDense(2, 2, []float64{4, 2, 2, 10})
	x, err := c.Solve(context.Background(), a, []float64{6, 12})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3g\n", mat.Formatted(x.T()))
	// Output: [1  1]
}

func ExampleClient_Call() {
	c, _ := client.New(client.Config{})
	defer c.Close()

	a := mat.NewSymDense(2, []float64{2, 1, 1, 2})
	result, err := c.Call(context.Background(), "eigh", client.Args{"a": a, "outputs": "w"})
	if err != nil {
		log.Fatal(err)
	}
	w, _ := result.Outputs["w"].VecDense()
	fmt.Printf("%.3g\n", w.RawVector().Data)
	// Output: [1 3]
}

// Factor once, and solve many times. Only the right sides and the solutions travel.
func ExampleClient_Store() {
	ctx := context.Background()
	c, _ := client.New(client.Config{})
	defer c.Close()

	stored, err := c.Store(ctx, "potrf", client.Args{"a": mat.NewSymDense(2, []float64{4, 2, 2, 10})})
	if err != nil {
		log.Fatal(err)
	}
	for _, b := range [][]float64{{6, 12}, {10, 14}} {
		result, err := c.Call(ctx, "potrs", client.Args{"factor": stored.Outputs["factor"], "b": b})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(client.Values[float64](result.Outputs["x"]))
	}
	// Output:
	// [1 1] <nil>
	// [2 1] <nil>
}

// A named matrix outlasts the program that stored it.
func ExampleClient_Open() {
	ctx := context.Background()
	first, _ := client.New(client.Config{})
	text := strings.NewReader("4;2\n2;10\n")
	if _, err := first.Put(ctx, client.File{Data: text, Size: text.Size()}, client.Args{"name": "stiffness"}); err != nil {
		log.Fatal(err)
	}
	first.Close()

	second, _ := client.New(client.Config{})
	defer second.Close()
	stiffness, err := second.Open(ctx, "stiffness")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stiffness.Matrix().Shape, stiffness.Delete(ctx))
	// Output: [2 2] <nil>
}

// A plan keeps the factor on the device, and only one number comes back.
func ExampleClient_Run() {
	c, _ := client.New(client.Config{})
	defer c.Close()

	type names = map[string]string
	result, err := c.Run(context.Background(), client.Plan{
		Inputs: client.Args{"k": mat.NewDense(2, 2, []float64{3, 2, 2, 9})},
		Steps: []client.Step{
			{Op: "potrf", In: names{"a": "k"}, Out: names{"factor": "l"}, Params: client.Args{"shift": 1}},
			{Op: "reduce", In: names{"a": "l"}, Out: names{"result": "total"}, Params: client.Args{"reduction": "sum"}},
		},
		Outputs: []string{"total"},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Values[float64](result.Outputs["total"]))
	// Output: [6] <nil>
}

// Invert a batch of two 2×2 matrices in single precision.
func ExampleNewArray() {
	c, _ := client.New(client.Config{})
	defer c.Close()

	batch := client.NewArray([]float32{1, 1, 0, 1, 2, 2, 0, 4}, 2, 2, 2)
	result, err := c.Call(context.Background(), "inv", client.Args{"a": batch})
	if err != nil {
		log.Fatal(err)
	}
	inverses, _ := client.Values[float32](result.Outputs["inverse"])
	fmt.Println(result.Outputs["inverse"].Shape, inverses[:2], inverses[4:6])
	// Output: [2 2 2] [1 -1] [0.5 -0.25]
}

func ExampleError() {
	c, _ := client.New(client.Config{})
	defer c.Close()

	_, err := c.Cholesky(context.Background(), mat.NewDense(2, 2, []float64{1, 2, 2, 1}))
	fmt.Println(errors.Is(err, client.ErrNotPositiveDefinite))
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		fmt.Println("it failed at order", *refusal.Info)
	}
	// Output:
	// true
	// it failed at order 2
}
