package client

// This file has the commonest calls on real matrices. Each operand may be of any type that Args allows.

import (
	"context"

	"gonum.org/v1/gonum/mat"
)

// Mul returns the product a·b.
func (c *Client) Mul(ctx context.Context, a, b any) (*mat.Dense, error) {
	result, err := c.Call(ctx, "gemm", Args{"a": a, "b": b})
	if err != nil {
		return nil, err
	}
	return result.Outputs["c"].Dense()
}

// Solve returns the x of a·x = b, for a square a. If a is nearly singular, Config.Warn is told.
func (c *Client) Solve(ctx context.Context, a, b any) (*mat.Dense, error) {
	result, err := c.Call(ctx, "gesv", Args{"a": a, "b": b, "report_rcond": false})
	if err != nil {
		return nil, err
	}
	return result.Outputs["x"].Dense()
}

// Cholesky returns the lower triangular L of a = L·Lᵀ. Only the lower triangle of a is read.
func (c *Client) Cholesky(ctx context.Context, a any) (*mat.TriDense, error) {
	result, err := c.Call(ctx, "potrf", Args{"a": a, "uplo": "lower"})
	if err != nil {
		return nil, err
	}
	return result.Outputs["factor"].TriDense(mat.Lower)
}

// LU returns the factors of a as LAPACK packs them: U, with L below its diagonal. Row i was swapped with row pivots[i].
func (c *Client) LU(ctx context.Context, a any) (lu *mat.Dense, pivots []int32, err error) {
	result, err := c.Call(ctx, "getrf", Args{"a": a})
	if err != nil {
		return nil, nil, err
	}
	if pivots, err = Values[int32](result.Outputs["piv"]); err != nil {
		return nil, nil, err
	}
	lu, err = result.Outputs["lu"].Dense()
	return lu, pivots, err
}
