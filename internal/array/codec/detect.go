package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// open detects a source's format, which is empty after an error. The reader that it returns has undone gzip, and gives text as
// UTF-8. open reads as few bytes as it can, so that an array that is too large is refused as soon as its header has arrived.
func (src *Source) open() (r *bufio.Reader, format Format, err error) {
	// Little is needed, since longer reads pass the buffer by.
	r = bufio.NewReaderSize(src.Reader, 256)
	head, err := peek(r, len(NPYMagic))
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		var inner io.Reader
		if inner, err = src.Gzip.Inflate(bufio.NewReader(r)); err == nil {
			r = bufio.NewReader(inner)
			head, err = peek(r, len(NPYMagic))
		}
	}
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) })
	}
	switch {
	case err != nil:
		return nil, "", err
	case starts(NPYMagic):
		return r, NPY, nil
	case starts("PK\x03\x04", "PK\x05\x06"):
		return r, NPZ, nil
	}
	r = bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	format, err = detectTextFormat(r)
	return r, format, err
}

// peek returns fewer bytes than are asked for only if the data or the buffer has no more.
func peek(r *bufio.Reader, count int) ([]byte, error) {
	head, err := r.Peek(count)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, readError(err, "the data")
	}
	return head, nil
}

// detectTextFormat goes by the first character that is not white space. CSV has no mark of its own, so it is the default.
func detectTextFormat(r *bufio.Reader) (Format, error) {
	var text []byte
	for want := 1; len(text) == 0; want++ {
		head, err := peek(r, want)
		if err != nil {
			return "", err
		} else if len(head) < want {
			return "", badFormat("there is no data").WithHint(formatsHint)
		}
		text = bytes.TrimLeft(head, " \t\r\n")
	}
	switch text[0] {
	case '[', '{':
		return JSON, nil
	case '%':
		return MTX, nil
	}
	// Refuse a binary file now, before all of it is read into memory as CSV.
	head, err := peek(r, 64)
	if err == nil {
		err = checkIsText(head)
	}
	if err != nil {
		return "", err
	}
	return CSV, nil
}
