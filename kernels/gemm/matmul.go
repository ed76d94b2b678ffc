package gemm

import (
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
)

func matmulOp() op.Op {
	return asProduct(op.Op{
		Name:    "matmul",
		Summary: "Multiply matrices of any dtype",
		Doc: "Gives `numpy.matmul(a, b)`, in NumPy's dtype. Integers are exact and wrap around, and for bool the sum is \"or\". " +
			"Only a floating product can be streamed through a device that is too small for it.",
		Example:   `{"a": [[1, 2], [3, 4]], "b": [[5, 6], [7, 8]]}`,
		Signature: "(m?,k),(k,n?)->(m?,n?)",
		Operands: []op.Operand{
			{Name: "a", Doc: "A matrix, or a vector that counts as a row."},
			{Name: "b", Doc: "A matrix, or a vector that counts as a column."},
		},
		Params:  op.Params{op.ProductMethod()},
		Outputs: []op.Output{{Name: "c", Doc: "The product."}},
		DType:   op.DTypeRule{Name: "numpy", Choose: func(_ op.Op, args op.Args) array.DType { return resultType(args) }},
		Prepare: func(args op.Args) (*op.ArrayStep, error) {
			if resultType(args).IsFloat() {
				return nil, nil
			}
			return prepareIntegers(args)
		},
	}, func(args op.Args) product {
		p := newProduct(args)
		p.alpha = 1
		return p
	})
}

func resultType(args op.Args) array.DType {
	return array.ResultType(args.Operands["a"].DType, args.Operands["b"].DType)
}
