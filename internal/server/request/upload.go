package request

import (
	"context"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// Upload is a request to store one array. The codec fills it from the body, as a codec.Sink.
type Upload struct {
	// Matrix is nil until the array's header has come. Nobody can read it until the caller publishes it.
	Matrix *storage.Matrix

	Settings
	hostMemory
	store     *storage.Store
	retention storage.Retention
}

// NewUpload starts an upload whose memory comes from an account.
func NewUpload(ctx context.Context, store *storage.Store, memory *storage.Account, s Settings, retention storage.Retention) *Upload {
	return &Upload{Settings: s, hostMemory: hostMemory{ctx: ctx, memory: memory}, store: store, retention: retention}
}

// Role implements codec.Sink: the one array may have any name.
func (u *Upload) Role(string) (codec.Role, error) { return codec.Operand, nil }

// Stored implements codec.Sink: it refuses a body that is the id of a stored matrix.
func (u *Upload) Stored(_, id string) error {
	return problem.New(problem.BadRequest, "the body names %s, which is stored already", problem.Quote(id))
}

// Array implements codec.Sink: it allocates the matrix, for the codec to fill.
func (u *Upload) Array(name string, spec array.Spec) (array.Array, error) {
	if u.Matrix != nil {
		return array.Array{}, problem.New(problem.BadRequest, "the body has a second array, %s, but a request stores one",
			problem.Quote(name)).
			WithHint("Store one array at a time. Give a parameter such as ttl in the URL, not in a form.")
	}
	if err := u.Reserve(array.Packing{Spec: spec}); err != nil {
		return array.Array{}, err
	}
	return array.Array{Spec: spec, Data: u.Matrix.Data}, nil
}

// Reserve takes memory for the matrix, and sets Matrix.
func (u *Upload) Reserve(packing array.Packing) error {
	if err := u.store.CheckCapacity(u.memory.Owner(), u.retention, packing); err != nil {
		return err
	}
	data, err := u.Scratch(packing.PackedBytes())
	if err == nil {
		u.Matrix, err = u.store.NewMatrix(u.memory, packing, data, u.retention)
	}
	return err
}
