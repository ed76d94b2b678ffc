package handlers

// An upload in parts. POST /v1/uploads reserves a matrix, and then PUT /v1/matrices/{id}/data sends ranges of its raw bytes, in
// any order and on any number of connections. The matrix is ready when the last range has arrived.

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/storage"
)

// requestedSpec checks the dtype, shape and order of an upload.
func requestedSpec(req api.UploadRequest) (array.Spec, error) {
	dtype, found := array.ParseDType(req.DType)
	spec := array.NewSpec(dtype, req.Shape...)
	switch {
	case !found:
		return spec, problem.New(problem.BadRequest, "dtype must be one of %v, not %s", array.DTypes(), problem.Quote(req.DType)).
			WithHint("Convert the array first. POST /v1/matrices also takes float16, which it stores as float32.")
	case req.Shape == nil || slices.ContainsFunc(req.Shape, func(n int) bool { return n < 0 }):
		return spec, problem.New(problem.BadRequest, "shape must be a list of counts, such as [1000, 1000]")
	case req.Order != "" && req.Order != "C" && req.Order != "F":
		return spec, problem.New(problem.BadRequest, "order must be C or F, not %s", problem.Quote(req.Order))
	}
	return spec.WithOrder(req.Order == "F"), nil
}

func triangleParam() op.Param { return op.Choice("triangle", "lower", "upper") }

// requestedPacking says which elements of an array are sent: all of them, or the half that the parameter triangle names.
func requestedPacking(spec array.Spec, params request.Settings) (array.Packing, error) {
	p := array.Packing{Spec: spec, Triangle: array.Triangle(strings.ToLower(params.Text("triangle")))}
	if p.Triangle != "" && (len(spec.Shape) != 2 || spec.Shape[0] != spec.Shape[1]) {
		return p, problem.New(problem.ShapeMismatch, "triangle needs a square matrix, not %s", spec)
	}
	if p.Triangle != "" && !spec.DType.IsFloat() {
		return p, problem.New(problem.BadRequest, "triangle needs a floating dtype, not %s", spec.DType).WithHint("Leave triangle out.")
	}
	return p, nil
}

// beginUpload serves POST /v1/uploads.
func (h *handler) beginUpload(w http.ResponseWriter, r *http.Request) error {
	var req api.UploadRequest
	params, err := parseQuery(r, append(request.RetentionParams(), request.Near(), request.Device(), triangleParam())...)
	if err == nil {
		err = readJSONObject(r, `{"dtype", "shape"} with any of order, triangle, prefetch, device, ttl, soft_ttl, persist and name`, &req)
	}
	// These may be in the query or in the body.
	for _, param := range [][2]string{
		{"ttl", textOf(req.TTL)}, {"soft_ttl", textOf(req.SoftTTL)}, {"persist", textOf(req.Persist)},
		{"device", req.Device}, {"triangle", req.Triangle}, {"name", req.Name},
	} {
		if err == nil && param[1] != "" {
			err = params.SetParam(param[0], param[1])
		}
	}
	if err != nil {
		return err
	}
	spec, err := requestedSpec(req)
	if err != nil {
		return err
	}
	layout, err := requestedPacking(spec, params)
	if err != nil {
		return err
	}
	return h.createMatrix(w, r, params, func(upload *request.Upload) error {
		if err := upload.Reserve(layout); err != nil {
			return err
		}
		if req.Prefetch && spec.Bytes() > 0 {
			h.Pool.Prefetch(params.Device(), upload.Matrix)
		}
		return upload.Matrix.BeginUpload(r.Context(), storage.MinRate{BytesPerSecond: h.Limits.UploadRate, StallTimeout: h.StallTimeout})
	})
}

// textOf is a field of a JSON body as a parameter's text, or "" if it is absent.
func textOf[T any](field *T) string {
	if field == nil {
		return ""
	}
	return string(mustMarshal(field))
}

// receivePart serves PUT /v1/matrices/{id}/data.
func (h *handler) receivePart(w http.ResponseWriter, r *http.Request) error {
	if _, err := parseQuery(r); err != nil {
		return err
	}
	if gzipped, err := isGzipped(r); gzipped || err != nil {
		return problem.New(problem.BadFormat, "a part of an upload is raw bytes, with no Content-Encoding").
			WithHint("Send a compressed file whole, to POST /v1/matrices.")
	}
	return h.withMatrix(r, func(m *storage.Matrix) error {
		total, err := m.UploadBytes()
		if err != nil {
			return err
		}
		part := storage.Part{
			Body:      r.Body,
			Interrupt: exchangeOf(r).interruptRead,
			OnWritten: func(from, to int64) { h.Pool.PrefetchRange(m, from, to) },
		}
		if part.From, part.To, err = contentRange(r, total); err != nil {
			return err
		}
		if err := m.Receive(r.Context(), part); err != nil {
			return err
		}
		writeOK(w, m.Describe())
		return nil
	})
}

var contentRangePattern = regexp.MustCompile(`^(?i:bytes) (\d{1,18})-(\d{1,18})/(\d{1,18}|\*)$`)

// contentRange gives the bytes [from, to) of an upload that a request carries. Without a Content-Range header, that is all of them.
func contentRange(r *http.Request, total int64) (from, to int64, err error) {
	to = total
	if header := r.Header.Get("Content-Range"); header != "" {
		parts := contentRangePattern.FindStringSubmatch(header)
		if parts == nil {
			return 0, 0, problem.New(problem.BadRequest, "Content-Range must be bytes FIRST-LAST/TOTAL, not %s", problem.Quote(header))
		}
		from, _ = strconv.ParseInt(parts[1], 10, 64)
		last, _ := strconv.ParseInt(parts[2], 10, 64)
		to = last + 1
		if from >= to || to > total || parts[3] != "*" && parts[3] != strconv.FormatInt(total, 10) {
			return 0, 0, problem.New(problem.BadRequest, "Content-Range is %s, but the upload has %d bytes, from 0 to %d",
				problem.Quote(header), total, total-1)
		}
	}
	if r.ContentLength >= 0 && r.ContentLength != to-from {
		return 0, 0, problem.New(problem.BadRequest, "the body has %d bytes, but its range has %d", r.ContentLength, to-from).
			WithHint("Send raw elements with no npy header, and name a part's place in Content-Range.")
	}
	return from, to, nil
}
