package handlers

import (
	"bufio"
	"errors"
	"io"
	"math"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/linalgd/linalgd/internal/call"
	"github.com/linalgd/linalgd/internal/codec"
	"github.com/linalgd/linalgd/internal/problem"
)

// readForm streams each part of a multipart body into the call, and returns the formats that it met.
func readForm(r *http.Request, boundary string, c *call.Call) ([]codec.Format, error) {
	if boundary == "" {
		return nil, problem.New(problem.BadFormat, "the Content-Type of a form must name its boundary").
			WithHint("Let the HTTP client set Content-Type itself.")
	}

	if err := c.Expect(r.ContentLength); err != nil {
		return nil, err
	}

	// The multipart reader asks for 4 KiB at a time, which would be a system call each.
	const lookAhead = 4 << 10
	counted := &io.LimitedReader{R: r.Body, N: math.MaxInt64}
	buffered := bufio.NewReaderSize(counted, 256<<10)
	// It also takes the end of the body in a part's headers for the end of the form, unless that end is an error.
	form := multipart.NewReader(io.MultiReader(buffered, strings.NewReader("\r\n"), cutShort{}), boundary)
	var formats []codec.Format
	for {
		part, err := form.NextPart()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, buffered)
			return formats, err
		} else if err != nil {
			return nil, badForm(err)
		}
		atMost := r.ContentLength
		if atMost >= 0 {
			consumed := math.MaxInt64 - counted.N - int64(buffered.Buffered())
			atMost -= max(0, consumed-lookAhead)
		}
		format, err := readPart(part, atMost, c)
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

func readPart(part *multipart.Part, atMost int64, c *call.Call) (codec.Format, error) {
	name := part.FormName()
	if name == "" {
		return "", problem.New(problem.BadFormat, "a part of the form has no name, or the form ends early")
	}
	isOperand, err := c.IsOperand(name)
	if err != nil {
		return "", err
	}
	if isOperand {
		return codec.Read(codec.Source{Reader: part, Name: name, AtMost: atMost}, c)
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
