package qr

import (
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
)

// stretchLength is how many terms innerProducts sums in a row, for a result with this many rows.
func stretchLength(rows int) int { return max(2048, 8*rows) }

// innerProductsWorkspace is what innerProducts takes for a moment beyond its result. It is an eighth of b at most.
func innerProductsWorkspace(args op.Args, rows, cols, length int) int64 {
	if count := length / stretchLength(rows); count > 1 {
		return args.Bytes(count, rows, cols)
	}
	return 0
}

// innerProducts is a·b for a long inner dimension. A library may sum all of it in a row, which in single precision can lose every
// digit. This multiplies stretches of it in one batch, which also fills a GPU, and adds their products by halves.
func innerProducts(x *op.Exec, a, b device.Matrix) device.View {
	rows, _ := a.Dims()
	return productByStretches(x, a, b, stretchLength(rows))
}

func productByStretches(x *op.Exec, a, b device.Matrix, stretch int) device.View {
	rows, length := a.Dims()
	_, cols := b.Dims()
	result, count := x.New(rows, cols), length/stretch
	if count < 2 {
		x.Gemm(1, a, b, 0, result)
		return result
	}
	products := x.New(rows, count*cols)
	defer x.Release(products)
	left, right, first := a.Slice(0, 0, rows, stretch), b.Slice(0, 0, stretch, cols), products.Slice(0, 0, rows, cols)
	left.View.BatchStride = a.Slice(0, stretch, rows, 0).View.Offset - left.View.Offset
	right.View.BatchStride = b.Slice(stretch, 0, 0, cols).View.Offset - right.View.Offset
	first.BatchStride = rows * cols
	x.Batched(count).Gemm(1, left, right, 0, first)
	if done := count * stretch; done < length {
		x.Gemm(1, a.Slice(0, done, rows, length-done), b.Slice(done, 0, length-done, cols), 1, products.Slice(0, 0, rows, cols))
	}
	for ; count > 1; count -= count / 2 {
		front, back := products.Slice(0, 0, rows, count/2*cols), products.Slice(0, (count-count/2)*cols, rows, count/2*cols)
		x.Geam(front, 1, front.Matrix(), 1, back.Matrix())
	}
	x.Copy(result, products.Slice(0, 0, rows, cols))
	return result
}
