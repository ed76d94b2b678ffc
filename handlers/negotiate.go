package handlers

import (
	"cmp"
	"mime"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/call"
	"github.com/linalgd/linalgd/internal/codec"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
)

// replyFormat chooses by the parameter format, else by Accept, else in kind: binary for binary, and JSON for text.
func replyFormat(c *call.Call, accept string, binary bool) (codec.Format, error) {
	if c.Stores() {
		if format := c.Format(); format != "" && format != codec.JSON {
			return "", problem.New(problem.BadRequest, "format is %s, but with store=true the reply is the job as JSON", format).
				WithHint("Fetch the values from /v1/matrices/{id}/data.")
		}
		return codec.JSON, nil
	}
	several := len(c.OutputNames()) > 1
	usual := codec.JSON
	if binary && several {
		usual = codec.NPZ
	} else if binary {
		usual = codec.NPY
	}

	wanted := []codec.Format{c.Format()}
	if c.Format() == "" {
		if wanted = acceptable(accept, usual); len(wanted) == 0 {
			var types []string
			for _, f := range codec.Formats() {
				types = append(types, f.MediaType())
			}
			return "", problem.New(problem.BadRequest, "Accept is %s, but a reply is one of %s", problem.Quote(accept), strings.Join(types, ", "))
		}
	}
	for _, format := range wanted {
		if (format.HoldsSeveral() || !several) && (c.Outputs == nil || holds(format, c.Outputs[0].Spec) == nil) {
			return format, nil
		}
	}
	if !several {
		return "", holds(wanted[0], c.Outputs[0].Spec)
	}
	return "", problem.New(problem.BadRequest, "%s holds one array, but the outputs are %s", wanted[0], strings.Join(c.OutputNames(), " and ")).
		WithHint("Ask for format=npz or format=json, or for one of the outputs.")
}

// holds refuses a batch in a format that has only rows and columns.
func holds(format codec.Format, spec matrix.Spec) error {
	if format != codec.MTX && format != codec.CSV || len(spec.Shape) <= 2 {
		return nil
	}
	return problem.New(problem.BadRequest, "%s holds one matrix, not a batch (%s)", format, spec).WithHint("Ask for format=npy or format=json.")
}

// acceptable lists the formats that an Accept header allows, the best first. A wildcard stands for the usual one, and
// loses a tie with a type that is named.
func acceptable(accept string, usual codec.Format) (formats []codec.Format) {
	type choice struct {
		format   codec.Format
		quality  float64
		wildcard int
	}
	var choices []choice
	for item := range strings.SplitSeq(cmp.Or(strings.TrimSpace(accept), "*/*"), ",") {
		mediaType, params, _ := mime.ParseMediaType(item)
		quality, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			quality = 1
		}
		if mediaType == "*/*" || mediaType == "application/*" || mediaType == "application/octet-stream" {
			choices = append(choices, choice{usual, quality, 1})
		}
		for _, f := range codec.Formats() {
			if mediaType == f.MediaType() {
				choices = append(choices, choice{f, quality, 0})
			}
		}
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Or(cmp.Compare(b.quality, a.quality), a.wildcard-b.wildcard) })
	for _, c := range choices {
		if c.quality > 0 {
			formats = append(formats, c.format)
		}
	}
	return formats
}
