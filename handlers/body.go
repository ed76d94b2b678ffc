package handlers

// This file reads request bodies: arrays, which may be gzipped or in a multipart form, and short JSON objects.

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
)

// readBody calls read once with the whole body, or once for each part of a form. It reads the body to its end, because
// only then does net/http notice a client that hangs up.
func (h *handler) readBody(r *http.Request, sink codec.Sink, read func(codec.Source) error) (err error) {
	whole := codec.Source{Reader: r.Body, MaxBytes: r.ContentLength, Gzip: &codec.InflateLimit{Bytes: h.Limits.Decompressed}}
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
	// Only a form needs Content-Encoding. The codec recognises any other gzipped body by its first bytes.
	if gzipped {
		if whole.Reader, err = whole.Gzip.Inflate(r.Body); err != nil {
			return err
		}
		whole.MaxBytes = -1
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

// readForm calls read for each part of a multipart form. A part does not state its length, so each is given the length of
// the rest of the body as an upper bound, by which its memory is reserved.
func readForm(whole codec.Source, boundary string, read func(codec.Source) error) error {
	// The multipart reader has a buffer of this size. Without a larger one beneath it, each refill would be a system call.
	const multipartBuffer = 4 << 10
	size := int64(256 << 10)
	if whole.MaxBytes >= 0 {
		size = min(size, whole.MaxBytes)
	} else {
		// No host memory has been reserved for a body of unknown length, so take less of the heap too.
		size /= 8
	}
	counted := &io.LimitedReader{R: whole.Reader, N: math.MaxInt64}
	buffered := bufio.NewReaderSize(counted, int(size))
	// If a body is cut off in a part's headers, the multipart reader mistakes its EOF for the proper end of the form.
	form := multipart.NewReader(io.MultiReader(buffered, strings.NewReader("\r\n"), unexpectedEnd{}), boundary)
	for parts := 0; ; parts++ {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, buffered)
			return err
		} else if err != nil {
			return formError(err)
		} else if parts == maxFormParts {
			return problem.New(problem.TooLarge, "the form has more than %d parts, which is the limit", maxFormParts)
		}
		atMost := whole.MaxBytes
		if atMost >= 0 {
			consumed := math.MaxInt64 - counted.N - int64(buffered.Buffered())
			atMost -= max(0, consumed-multipartBuffer)
		}
		if part.FormName() == "" {
			return problem.New(problem.BadFormat, "a part of the form has no name, or the form ends early")
		}
		if err := read(codec.Source{Reader: part, Name: part.FormName(), MaxBytes: atMost, Gzip: whole.Gzip}); err != nil {
			return err
		}
	}
}

// unexpectedEnd is a reader that fails. It is put after a form's body, where only a form with no closing boundary reaches it.
type unexpectedEnd struct{}

func (unexpectedEnd) Read([]byte) (int, error) {
	return 0, problem.New(problem.BadFormat, "the form ends before its closing boundary")
}

// bodySink receives the contents of a body. It is a request.Call, a request.Plan or a request.Upload.
type bodySink interface {
	codec.Sink
	ReadFile(src codec.Source, name string, sink codec.Sink) (codec.Format, error)
}

// readSource passes a whole body, or one part of a form, to the sink. A part is an array, the id or name of a stored matrix,
// or a parameter. For an array, it returns the format that it was in.
func readSource(src codec.Source, sink bodySink) (codec.Format, error) {
	if src.Name == "" {
		return sink.ReadFile(src, src.Name, sink)
	}
	role, err := sink.Role(src.Name)
	if err != nil {
		return "", err
	}
	part := bufio.NewReader(src.Reader)
	// Peek at enough for any name or number.
	const enough = request.MaxValueBytes + 1
	peeked, _ := part.Peek(enough)
	start := strings.TrimRight(string(peeked), "\r\n")
	// A plan or an upload accepts an array of any name, but a part such as header=true is still a CSV parameter.
	isOperand := role == codec.Operand && !request.IsCSVParam(src.Name, start)
	if role == codec.OperandOrScalar {
		// A file in any format has one of these bytes, unless it is CSV of one number.
		isOperand = len(peeked) == enough || strings.ContainsAny(start, "[{,;\t\n\x00")
	}
	if isOperand && !ids.IsMatrix(start) {
		src.Reader = part
		return sink.ReadFile(src, src.Name, sink)
	}
	line, err := io.ReadAll(io.LimitReader(part, codec.MaxParamBytes+1))
	if err != nil {
		return "", formError(err)
	}
	text := strings.TrimRight(string(line), "\r\n")
	if isOperand {
		return "", sink.Stored(src.Name, text)
	}
	return "", sink.SetParam(src.Name, text)
}

func formError(err error) error {
	if _, ok := errors.AsType[*problem.Problem](err); ok {
		return err
	}
	return problem.New(problem.BadFormat, "the multipart form cannot be read: %s", problem.Quote(err.Error()))
}

// readJSONObject decodes a short JSON body. want shows what it should look like, for error messages.
func readJSONObject(r *http.Request, want string, into any) error {
	const maxBytes = 16 << 10
	return decodeJSONObject(io.LimitReader(r.Body, maxBytes), want, into)
}

func decodeJSONObject(body io.Reader, want string, into any) error {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = errors.New("more text follows the object")
		}
	}
	if _, ok := errors.AsType[*problem.Problem](err); ok {
		return err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return problem.New(problem.BadRequest, "the body must be %s, but has %s for %s", want,
			problem.Quote(wrong.Value), problem.Quote(strings.ToLower(wrong.Field)))
	}
	if field, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return problem.New(problem.BadRequest, "the body must be %s, but has the key %.80s", want, field)
	}
	return problem.New(problem.BadFormat, "the body must be %s, but cannot be read: %.80s", want, err.Error())
}
