package handlers

import (
	"bufio"
	"errors"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/storage"
)

// readBody reads a request to its end, after which net/http can notice a client that hangs up. It calls read with the
// whole body, or with each part of a form.
func (h *handler) readBody(r *http.Request, sink codec.Sink, read func(codec.Source) error) (err error) {
	whole := codec.Source{Reader: r.Body, AtMost: r.ContentLength, Gzip: &codec.InflateLimit{Bytes: h.Limits.Decompressed}}
	gzipped, err := isGzipped(r)
	if err != nil {
		return err
	}
	mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if !strings.HasPrefix(mediaType, "multipart/") {
		return read(whole)
	}
	if params["boundary"] == "" {
		return problem.New(problem.BadFormat, "the Content-Type of a form must name its boundary").
			WithHint("Let the HTTP client set Content-Type itself.")
	}
	if err := sink.Expect(r.ContentLength); err != nil {
		return err
	}
	// Any other body shows by its first bytes that it is compressed.
	if gzipped {
		if whole.Reader, err = whole.Gzip.Inflate(r.Body); err != nil {
			return err
		}
		whole.AtMost = -1
	}
	return readForm(whole, params["boundary"], read)
}

func isGzipped(r *http.Request) (bool, error) {
	switch coding := strings.ToLower(r.Header.Get("Content-Encoding")); coding {
	case "", "identity":
		return false, nil
	case "gzip", "x-gzip":
		return true, nil
	default:
		return false, problem.New(problem.BadFormat, "Content-Encoding is %s, but only gzip can be read", problem.Quote(coding))
	}
}

func readForm(whole codec.Source, boundary string, read func(codec.Source) error) error {
	// The multipart reader asks for 4 KiB at a time, which would be a system call each.
	const lookAhead = 4 << 10
	counted := &io.LimitedReader{R: whole.Reader, N: math.MaxInt64}
	size := int64(256 << 10)
	if whole.AtMost >= 0 {
		size = min(size, whole.AtMost)
	} else {
		// No memory has been admitted for such a form yet.
		size /= 8
	}
	buffered := bufio.NewReaderSize(counted, int(size))
	// It also takes the end of the body in a part's headers for the end of the form, unless that end is an error.
	form := multipart.NewReader(io.MultiReader(buffered, strings.NewReader("\r\n"), cutShort{}), boundary)
	for parts := 0; ; parts++ {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, buffered)
			return err
		} else if err != nil {
			return badForm(err)
		} else if parts == maxFormParts {
			return problem.New(problem.TooLarge, "the form has more than %d parts, which is the limit", maxFormParts)
		}
		atMost := whole.AtMost
		if atMost >= 0 {
			consumed := math.MaxInt64 - counted.N - int64(buffered.Buffered())
			atMost -= max(0, consumed-lookAhead)
		}
		if part.FormName() == "" {
			return problem.New(problem.BadFormat, "a part of the form has no name, or the form ends early")
		}
		if err := read(codec.Source{Reader: part, Name: part.FormName(), AtMost: atMost, Gzip: whole.Gzip}); err != nil {
			return err
		}
	}
}

// cutShort is what follows a form's body. Only a form without its closing boundary reads that far.
type cutShort struct{}

func (cutShort) Read([]byte) (int, error) {
	return 0, problem.New(problem.BadFormat, "the form ends before its closing boundary")
}

// bodySink is what a body is read into: a call, a plan or a deposit.
type bodySink interface {
	codec.Sink
	ReadFile(src codec.Source, name string, sink codec.Sink) (codec.Format, error)
}

// readSource gives the sink a body, or a part: an array, the id of a stored one, or a parameter. It returns the format
// of an array.
func readSource(src codec.Source, sink bodySink) (codec.Format, error) {
	if src.Name == "" {
		return sink.ReadFile(src, src.Name, sink)
	}
	isOperand, err := sink.IsOperand(src.Name)
	if err != nil {
		return "", err
	}
	part := bufio.NewReader(src.Reader)
	// Where any name may be an array's, a part such as header=true is still a parameter.
	if start, _ := part.Peek(len("semicolon\r\n") + 1); isOperand && request.IsCSVParam(src.Name, strings.TrimRight(string(start), "\r\n")) {
		isOperand = false
	}
	if start, _ := part.Peek(len(storage.Prefix)); isOperand && string(start) != storage.Prefix {
		src.Reader = part
		return sink.ReadFile(src, src.Name, sink)
	}
	line, err := io.ReadAll(io.LimitReader(part, request.MaxValueBytes+1))
	if err != nil {
		return "", badForm(err)
	}
	text := strings.TrimRight(string(line), "\r\n")
	if isOperand {
		return "", sink.Stored(src.Name, text)
	}
	return "", sink.SetParam(src.Name, text)
}

func badForm(err error) error {
	if _, ok := errors.AsType[*problem.Problem](err); ok {
		return err
	}
	return problem.New(problem.BadFormat, "the multipart form cannot be read: %s", problem.Quote(err.Error()))
}
