package handlers

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/multipart"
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
	if params["boundary"] == "" {
		return nil, problem.New(problem.BadFormat, "the Content-Type of a form must name its boundary").
			WithHint("Let the HTTP client set Content-Type itself.")
	}

	// The multipart reader asks for 4 KiB at a time, which would be a system call each.
	buffered := bufio.NewReaderSize(r.Body, 256<<10)
	// It also takes the end of the body in a part's headers for the end of the form, unless that end is an error.
	form := multipart.NewReader(io.MultiReader(buffered, strings.NewReader("\r\n"), cutShort{}), params["boundary"])
	var formats []codec.Format
	for {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, buffered)
			return formats, err
		} else if err != nil {
			return nil, badForm(err)
		}
		format, err := readPart(part, c)
		if err != nil {
			return nil, err
		}
		formats = append(formats, format)
	}
}

// cutShort is what follows a form's body. Only a form without its closing boundary reads that far.
type cutShort struct{}

func (cutShort) Read([]byte) (int, error) {
	return 0, problem.New(problem.BadFormat, "the form ends before its closing boundary")
}

func readPart(part *multipart.Part, c *call.Call) (codec.Format, error) {
	name := part.FormName()
	if name == "" {
		return "", problem.New(problem.BadFormat, "a part of the form has no name, or the form ends early")
	}
	isOperand, err := c.IsOperand(name)
	if err != nil {
		return "", err
	}
	if isOperand {
		return codec.Read(codec.Source{Reader: part, Name: name, AtMost: -1}, c)
	}
	text, err := io.ReadAll(io.LimitReader(part, call.ValueLimit+1))
	if err != nil {
		return "", badForm(err)
	}
	return "", c.SetParam(name, strings.TrimRight(string(text), "\r\n"))
}

func badForm(err error) error {
	if _, ok := errors.AsType[*problem.Problem](err); ok {
		return err
	}
	return problem.New(problem.BadFormat, "the multipart form cannot be read: %s", problem.Quote(err.Error()))
}
