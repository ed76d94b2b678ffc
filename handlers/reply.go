package handlers

// This file writes replies: results in each format, JSON values and problems.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
)

// maxJobHeaderBytes keeps the job's header within what proxies and clients accept.
const maxJobHeaderBytes = 2048

// writeResult writes a job's record and its outputs. JSON holds both. With any other format the body is the outputs, and the
// record goes in the header Linalgd-Job. If the outputs were stored, the record is all there is.
func writeResult(w http.ResponseWriter, format codec.Format, job *api.Job, outputs []array.Named) error {
	switch {
	case job.Outputs != nil:
		writeOK(w, job)
		return nil
	case format == codec.JSON:
		w.Header().Set("Content-Type", format.MediaType())
		return codec.WriteJSON(w, mustMarshal(job), outputs)
	}
	w.Header().Set("Linalgd-Job", jobHeader(*job))
	return writeArrays(w, format, outputs)
}

// writeArrays writes arrays without a job's record. Every format but npz holds only the first.
func writeArrays(w http.ResponseWriter, format codec.Format, outputs []array.Named) error {
	w.Header().Set("Content-Type", format.MediaType())
	switch first := outputs[0].Array; format {
	case codec.JSON:
		return codec.WriteJSONArray(w, first)
	case codec.NPY:
		w.Header().Set("Content-Length", strconv.FormatInt(codec.NPYSize(first.Spec), 10))
		return codec.WriteNPY(w, first)
	case codec.MTX:
		return codec.WriteMTX(w, first)
	case codec.CSV:
		return codec.WriteCSV(w, first)
	default:
		return codec.WriteNPZ(w, outputs)
	}
}

// jobHeader is the job as ASCII JSON. If that is too long, the warnings lose their details, and then the last ones are dropped.
func jobHeader(job api.Job) string {
	text := escapeNonASCII(mustMarshal(job))
	for len(text) >= maxJobHeaderBytes && len(job.Warnings) > 0 {
		if job.Truncated {
			job.Warnings = job.Warnings[:len(job.Warnings)-1]
		} else {
			job.Truncated, job.Warnings = true, slices.Clone(job.Warnings)
			for i := range job.Warnings {
				job.Warnings[i].Detail = ""
			}
		}
		text = escapeNonASCII(mustMarshal(job))
	}
	return text
}

// escapeNonASCII rewrites JSON with \u escapes, since a header's value must be ASCII.
func escapeNonASCII(text []byte) string {
	if !slices.ContainsFunc(text, func(b byte) bool { return b >= 0x7f }) {
		return string(text)
	}
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit < 0x7f {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// mustMarshal is for the project's own types, all of which have a JSON form.
func mustMarshal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

func writeProblem(w http.ResponseWriter, p *problem.Problem) {
	switch p.Status {
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="linalgd"`)
	}
	writeJSON(w, p.Status, "application/problem+json", p)
}

func writeOK(w http.ResponseWriter, value any) {
	writeJSON(w, http.StatusOK, codec.JSON.MediaType(), value)
}

func writeJSON(w http.ResponseWriter, status int, mediaType string, value any) {
	text := append(mustMarshal(value), '\n')
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	// A write fails only if the client has gone.
	_, _ = w.Write(text)
}
