package handlers

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"regexp"
	"strconv"
	"strings"
)

// maxRanges limits the ranges in one Range header.
const maxRanges = 1000

// byteRange is the bytes of a file from one offset up to, but not including, another.
type byteRange struct{ from, to int64 }

func (b byteRange) contentRange(total int64) string {
	return fmt.Sprintf("bytes %d-%d/%d", b.from, b.to-1, total)
}

var rangePattern = regexp.MustCompile(`^\s*(\d*)-(\d*)\s*$`)

// parseRanges parses a Range header for a file of total bytes, and drops any range that lies beyond the end. If valid is false the
// header must be ignored. HTTP allows that when ranges overlap, are out of order or are too many. net/http's parser is not used,
// because it gives an error for an unknown unit or a very large number, where HTTP requires a normal reply.
func parseRanges(header string, total int64) (ranges []byteRange, valid bool) {
	unit, list, _ := strings.Cut(header, "=")
	if !strings.EqualFold(unit, "bytes") || strings.Count(list, ",") >= maxRanges {
		return nil, false
	}
	for text := range strings.SplitSeq(list, ",") {
		ends := rangePattern.FindStringSubmatch(text)
		if ends == nil || ends[1]+ends[2] == "" {
			return nil, false
		}
		// A number that is too large reads as the largest.
		first, _ := strconv.ParseInt(ends[1], 10, 64)
		last, _ := strconv.ParseInt(ends[2], 10, 64)
		next := byteRange{first, min(last, total-1) + 1}
		switch {
		case ends[1] == "" && total == 0 && last > 0:
			// The last N bytes of an empty file are the whole file, but Content-Range cannot express an empty range.
			return nil, false
		case ends[1] == "":
			next = byteRange{max(0, total-last), total}
		case ends[2] == "":
			next.to = total
		}
		if next.from >= next.to {
			continue
		}
		if len(ranges) > 0 && next.from < ranges[len(ranges)-1].to {
			return nil, false
		}
		ranges = append(ranges, next)
	}
	return ranges, true
}

// frameRanges sets the headers of a reply that has the selected ranges of a file. It returns the text that goes before each range
// and after the last. Those texts are empty for one range. Several are sent as multipart/byteranges (RFC 9110, section 14.6).
func frameRanges(header http.Header, selected selection, mediaType string, total int64) (delimiters []string) {
	delimiters = make([]string, len(selected.ranges)+1)
	header.Set("Accept-Ranges", "bytes")
	header.Set("Content-Type", mediaType)
	if len(selected.ranges) > 1 {
		// Writing to a buffer cannot fail.
		var text bytes.Buffer
		parts := multipart.NewWriter(&text)
		header.Set("Content-Type", "multipart/byteranges; boundary="+parts.Boundary())
		for i, b := range selected.ranges {
			_, _ = parts.CreatePart(textproto.MIMEHeader{"Content-Type": {mediaType}, "Content-Range": {b.contentRange(total)}})
			delimiters[i] = string(text.Next(text.Len()))
		}
		_ = parts.Close()
		delimiters[len(selected.ranges)] = text.String()
	} else if selected.status == http.StatusPartialContent {
		header.Set("Content-Range", selected.ranges[0].contentRange(total))
	}
	length := int64(len(strings.Join(delimiters, "")))
	for _, b := range selected.ranges {
		length += b.to - b.from
	}
	header.Set("Content-Length", strconv.FormatInt(length, 10))
	return delimiters
}

// writeRanges writes the body that frameRanges has described. A job may still be computing the matrix, so await blocks until
// the bytes before end are written. The last byte waits for the job to succeed, so that a wrong result never arrives complete.
func (f matrixFile) writeRanges(w io.Writer, ranges []byteRange, delimiters []string, await func(end int64) error) error {
	last := len(ranges) - 1
	lastByte := byteRange{max(ranges[last].from, ranges[last].to-1), ranges[last].to}
	for i, b := range ranges {
		if err := await(b.to); err != nil {
			return err
		}
		if _, err := io.WriteString(w, delimiters[i]); err != nil {
			return err
		}
		if err := f.write(w, b.from, min(b.to, lastByte.from)); err != nil {
			return err
		}
	}
	if err := await(math.MaxInt64); err != nil {
		return err
	}
	if err := f.write(w, lastByte.from, lastByte.to); err != nil {
		return err
	}
	_, err := io.WriteString(w, delimiters[last+1])
	return err
}
