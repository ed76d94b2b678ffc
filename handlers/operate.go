package handlers

import (
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/linalgd/linalgd/internal/call"
	"github.com/linalgd/linalgd/internal/codec"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/record"
)

// operate serves POST /v1/{op}: one job, answered with its result.
func (a *api) operate(operation op.Op) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var format codec.Format
		load := func(c *call.Call) (err error) {
			format, err = readRequest(r, c)
			return err
		}
		deliver := func(job *record.Job, outputs []matrix.Named) {
			if err := writeResult(w, format, job, outputs); err != nil {
				a.Log.Info("reply cut short", "job", job.ID, "error", err)
			}
		}
		if err := a.Runner.Do(r.Context(), operation, load, deliver); err != nil {
			writeProblem(w, problem.From(err))
		}
	}
}

// readRequest fills a call from the query and the body, and returns the format of the reply.
func readRequest(r *http.Request, c *call.Call) (codec.Format, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return "", problem.New(problem.BadRequest, "the query cannot be read: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		for _, text := range query[name] {
			if err := c.SetParam(name, text); err != nil {
				return "", err
			}
		}
	}
	// A format that cannot be given is refused before the upload, if the query has named it.
	if _, err := replyFormat(c, "", false); err != nil {
		return "", err
	}
	formats, err := readBody(r, c)
	if err != nil {
		return "", err
	}
	binary := slices.Contains(formats, codec.NPY) || slices.Contains(formats, codec.NPZ)
	return replyFormat(c, strings.Join(r.Header.Values("Accept"), ","), binary)
}

// readBody reads to the end, after which net/http can notice a client that hangs up. It returns the formats that it met.
func readBody(r *http.Request, c *call.Call) ([]codec.Format, error) {
	mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if !strings.HasPrefix(mediaType, "multipart/") {
		format, err := codec.Read(codec.Source{Reader: r.Body, AtMost: r.ContentLength}, c)
		return []codec.Format{format}, err
	}
	return readForm(r, params["boundary"], c)
}
