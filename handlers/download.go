package handlers

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/storage"
)

// raw is the elements alone.
const raw = "raw"

// download serves GET /v1/matrices/{id}/data.
func (h *handler) download(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Vary", "Accept")
	s, err := parseQuery(r, request.Format(raw), triangle(), request.Wait())
	if err != nil {
		return err
	}
	if s.Text("triangle") != "" && s.Format() != raw {
		return problem.New(problem.BadRequest, "triangle needs format=raw")
	}
	var f file
	if f.Matrix, err = h.Store.Find(tenantOf(r), chi.URLParam(r, "id")); err != nil {
		return err
	}
	if err = f.Readable(); err != nil {
		return err
	}
	f.format, err = chooseFormat(s.Format(), acceptHeader(r), codec.NPY, func(format codec.Format) error { return checkFormatFits(format, f.Spec) })
	if err != nil {
		return err
	}
	if f.layout, err = packing(f.Spec, s); err != nil {
		return err
	}
	if f.format == codec.NPY {
		f.header = codec.NPYHeader(f.Spec)
	}
	wait, _ := s.Wait()
	// HEAD neither loads the matrix nor counts as a use of it.
	if r.Method == http.MethodHead {
		return h.send(w, r, f, wait)
	}
	var begun bool
	readErr := f.Read(func(data []byte) {
		f.Data, begun = data, true
		err = h.send(w, r, f, wait)
	})
	if readErr != nil && begun {
		exchangeOf(r).abortCause = readErr
		return nil
	}
	return cmp.Or(readErr, err)
}

// send answers once the matrix is ready. If the request waits for a job's output, each range starts as soon as it has left the
// device, and the last byte is held back until the job has succeeded.
func (h *handler) send(w http.ResponseWriter, r *http.Request, f file, wait time.Duration) error {
	part, err := selectBytes(w, r, f.etag(), f.size())
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(r.Context(), wait)
	defer cancel()
	attempt, ready, skip, first := storage.Attempt(0), true, int64(len(f.header)), part.ranges[0]
	if wait > 0 && part.status == http.StatusPartialContent && f.asStored() && first.to-max(first.from, skip) > 1 {
		attempt, ready, err = f.AwaitBytes(patience, first.to-skip)
	} else {
		err = f.Await(patience)
	}
	if err != nil {
		return err
	}
	if part.status == http.StatusPreconditionFailed {
		return problem.New(problem.PreconditionFailed, "If-Match is %s, but the ETag is %s", problem.Quote(r.Header.Get("If-Match")), f.etag())
	}
	// With a tag, a client could resume a broken download, and join the bytes of two attempts.
	if ready {
		w.Header().Set("ETag", f.etag())
	}
	switch {
	case part.status == http.StatusNotModified:
		w.WriteHeader(part.status)
		return nil
	case f.size() < 0:
		return h.sendEncoded(w, r, f)
	}

	delimiters := frameRanges(w.Header(), part, f.mediaType(), f.size())
	if w.WriteHeader(part.status); r.Method == http.MethodHead {
		return nil
	}
	// Once the reply has begun, only the job or the client can end a wait.
	await := func(end int64) error {
		if ready {
			return nil
		}
		if err := exchangeOf(r).control.Flush(); err != nil {
			return err
		}
		return f.AwaitAttempt(r.Context(), attempt, end-skip)
	}
	f.endDownload(r, part.ranges, f.size(), f.writeRanges(w, part.ranges, delimiters, await))
	return nil
}

// sendEncoded sends a ready matrix in a format that needs all of it at hand.
func (h *handler) sendEncoded(w http.ResponseWriter, r *http.Request, f file) error {
	whole := array.Array{Spec: f.Spec}
	if r.Method == http.MethodGet {
		whole.Data = f.Data
	}
	if r.Method == http.MethodGet && f.IsPacked() {
		memory := h.Host.NewAccount(tenantOf(r))
		defer memory.Release()
		extents, err := memory.Take(r.Context(), f.Bytes())
		if err != nil {
			w.Header().Del("ETag")
			return err
		}
		whole.Data = extents[0][:0]
		for stretch := range f.Unpacked(f.Data, 0, f.Bytes()) {
			whole.Data = append(whole.Data, stretch...)
		}
	}
	// net/http would give a short reply a Content-Length, which HEAD cannot know.
	w.Header().Set("Transfer-Encoding", "chunked")
	if w.Header().Set("Content-Type", f.mediaType()); r.Method == http.MethodGet {
		f.endDownload(r, []byteRange{{0, 1}}, 1, writeArrays(w, f.format, []array.Named{{Name: "arr_0", Array: whole}}))
	}
	return nil
}

// file is a stored matrix in one format. In npy and raw every byte has a known place: a header, and then the elements.
type file struct {
	*storage.Matrix
	// Data hides the matrix's own, since a persisted one may be read from its file.
	Data   []byte
	format codec.Format
	header []byte
	layout array.Packing
}

// size is negative for a format whose length is known only once it has been written.
func (f file) size() int64 {
	if f.format != raw && f.format != codec.NPY {
		return -1
	}
	return int64(len(f.header)) + f.layout.PackedBytes()
}

func (f file) mediaType() string {
	if f.format == raw {
		return octetStream
	}
	return f.format.MediaType()
}

// etag names the file's bytes. A matrix never changes, but another release may write it differently, and npz records the time.
func (f file) etag() string {
	tag := fmt.Sprintf(`"%s/%s/%s%s"`, version.Number, f.ID, f.format, f.layout.Triangle)
	if f.format == codec.NPZ {
		return "W/" + tag
	}
	return tag
}

// asStored reports whether the elements travel as they lie in memory.
func (f file) asStored() bool { return f.layout.Triangle == f.Triangle }

// endDownload records that ranges have been sent, or breaks the connection if err says that they have not.
func (f file) endDownload(r *http.Request, ranges []byteRange, total int64, err error) {
	if err != nil {
		exchangeOf(r).abortCause, ranges = fmt.Errorf("downloading %s: %w", f.ID, err), []byteRange{{}}
	}
	for _, b := range ranges {
		f.Sent(f.etag(), b.from, b.to, total)
	}
}

func (f file) write(w io.Writer, from, to int64) error {
	skip := int64(len(f.header))
	if _, err := w.Write(f.header[min(from, skip):min(to, skip)]); err != nil {
		return err
	}
	return f.writeElements(w, max(0, from-skip), max(0, to-skip))
}

func (f file) writeElements(w io.Writer, from, to int64) error {
	if f.asStored() {
		for _, piece := range array.Chunks(f.Data[from:to]) {
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
		return nil
	}
	// The buffer spares each line a system call.
	lines := bufio.NewWriterSize(w, int(min(to-from, 256<<10)))
	for start, end := range f.layout.Ranges(from, to) {
		for stretch := range f.Unpacked(f.Data, start, end) {
			if _, err := lines.Write(stretch); err != nil {
				return err
			}
		}
	}
	return lines.Flush()
}
