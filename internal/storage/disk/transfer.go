package disk

// A matrix travels from one replica to another as a JSON envelope, followed by the bytes of its file. So the same checksums cover it.

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

type envelope struct {
	Tenant    string   `json:"tenant"`
	Temporary bool     `json:"temporary"`
	Metadata  Metadata `json:"metadata"`
}

// Encode writes a matrix, which must have metadata, for another replica.
func Encode(w io.Writer, e Entry, data []byte) error {
	text, err := json.Marshal(envelope{e.Tenant, e.Temporary, *e.Metadata})
	if err == nil {
		_, err = w.Write(text)
	}
	if err == nil {
		err = encodeHeader(w, e)
	}
	if err != nil {
		return err
	}
	return encodeData(w, data)
}

// Decode reads what Encode wrote, up to the elements. Those are left in data, for DecodeData or WriteFrom.
func Decode(r io.Reader) (e Entry, data io.Reader, err error) {
	var sent envelope
	decoder := json.NewDecoder(r)
	if err := decoder.Decode(&sent); err != nil {
		return e, nil, err
	}
	data = io.MultiReader(decoder.Buffered(), r)
	if e, err = decodeHeader(data, -1); err != nil {
		return e, nil, err
	}
	// Both become parts of a path.
	if _, isID := ids.Parse(e.ID); !isID || !tenant.ValidName(sent.Tenant) {
		return e, nil, errors.New("the matrix's id or tenant is not valid")
	}
	e.Tenant, e.Temporary, e.Metadata = sent.Tenant, sent.Temporary, &sent.Metadata
	return e, data, nil
}

// WriteFrom is Write for the elements that Decode left. It needs no memory for them.
func (d *Dir) WriteFrom(ctx context.Context, e Entry, data io.Reader) error {
	return d.write(ctx, e, func(w io.Writer) error { return copyData(w, data, e.PackedBytes()) })
}
