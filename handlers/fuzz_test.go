package handlers

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
)

// Whatever a header says, its ranges lie within the data and its formats exist.
func FuzzHeaders(f *testing.F) {
	for _, seed := range []string{
		"bytes=0-7", "bytes=1-2,-3", "bytes=99999999999999999999-", "bytes 2-5/8", "bytes 0-0/*", "text/csv;q=0.5, */*",
	} {
		f.Add(seed, uint32(8))
	}
	f.Fuzz(func(t *testing.T, header string, size uint32) {
		total := int64(size)
		ranges, _ := parseRanges(header, total)
		for i, b := range ranges {
			if b.from < 0 || b.from >= b.to || b.to > total || i > 0 && b.from < ranges[i-1].to {
				t.Errorf("Range gave %v", ranges)
			}
		}
		r := &http.Request{Header: http.Header{"Content-Range": {header}}, ContentLength: -1}
		if from, to, err := contentRange(r, total); err == nil && (from < 0 || from > to || to > total) {
			t.Errorf("Content-Range gave %d to %d", from, to)
		}
		for _, format := range acceptableFormats(header, codec.NPY) {
			if !slices.Contains(codec.Formats(), format) {
				t.Errorf("Accept gave %q", format)
			}
		}
	})
}

// A malformed form is the client's error, and no part is longer than its upper bound.
func FuzzForm(f *testing.F) {
	f.Add("--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n[[4]]\r\n" +
		"--b\r\nContent-Disposition: form-data; name=\"uplo\"\r\n\r\nlower\r\n--b--\r\n")
	f.Fuzz(func(t *testing.T, body string) {
		err := readForm(codec.Source{Reader: strings.NewReader(body), MaxBytes: int64(len(body))}, "b", func(part codec.Source) error {
			length, err := io.Copy(io.Discard, part)
			if length > part.MaxBytes+2 {
				t.Errorf("a part of at most %d bytes had %d", part.MaxBytes, length)
			} else if err != nil {
				return formError(err)
			}
			return nil
		})
		if err != nil && problem.From(err).Status >= http.StatusInternalServerError {
			t.Error(err)
		}
	})
}
