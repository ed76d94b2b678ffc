package request

import (
	"context"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// Upload is a request to store one array. It is a codec.Sink.
type Upload struct {
	// Matrix is nil until the array's header has come. It is not yet published.
	Matrix *storage.Matrix

	Settings
	intake
	shelf *storage.Store
	keep  storage.Retention
}

// NewUpload starts a deposit whose memory comes from an account.
func NewUpload(ctx context.Context, shelf *storage.Store, memory *storage.Account, s Settings, keep storage.Retention) *Upload {
	return &Upload{Settings: s, intake: intake{ctx: ctx, memory: memory}, shelf: shelf, keep: keep}
}

// IsOperand implements codec.Sink: the one array may have any name.
func (d *Upload) IsOperand(string) (bool, error) { return true, nil }

// Stored implements codec.Sink.
func (d *Upload) Stored(_, id string) error {
	return problem.New(problem.BadRequest, "the body names %s, which is stored already", problem.Quote(id))
}

// Array implements codec.Sink.
func (d *Upload) Array(name string, spec array.Spec) (array.Array, error) {
	if d.Matrix != nil {
		return array.Array{}, problem.New(problem.BadRequest, "the body has a second array, %s, but a request stores one", problem.Quote(name)).
			WithHint("Store each array with a request of its own, and put ttl in the query.")
	}
	if err := d.Reserve(array.Packing{Spec: spec}); err != nil {
		return array.Array{}, err
	}
	return array.Array{Spec: spec, Data: d.Matrix.Data}, nil
}

// Reserve makes the matrix.
func (d *Upload) Reserve(packing array.Packing) error {
	if err := d.shelf.CheckRoom(d.memory.Owner(), d.keep, packing); err != nil {
		return err
	}
	data, err := d.Scratch(packing.PackedBytes())
	if err == nil {
		d.Matrix, err = d.shelf.Adopt(d.memory, packing, data, d.keep)
	}
	return err
}
