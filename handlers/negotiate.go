package handlers

// This file chooses the format of a reply: the one in ?format=, or else the best that Accept allows and that can hold it.

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/elnormous/contenttype"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
)

const octetStream = "application/octet-stream"

func acceptHeader(r *http.Request) string { return strings.Join(r.Header.Values("Accept"), ",") }

// replyFormat chooses the format of an operation's outputs. If the caller has no preference, binary operands get a binary
// reply, and text gets JSON.
func replyFormat(c *request.Call, accept string, binary bool) (codec.Format, error) {
	if c.Stores() {
		if format := c.Format(); format != "" && format != codec.JSON {
			return "", problem.New(problem.BadRequest, "format is %s, but with store=true the reply is the job as JSON", format).
				WithHint("Fetch the values from /v1/matrices/{id}/data.")
		}
		return codec.JSON, nil
	}
	several := len(c.OutputNames()) > 1
	preferred := codec.JSON
	if binary && several {
		preferred = codec.NPZ
	} else if binary {
		preferred = codec.NPY
	}
	return chooseFormat(c.Format(), accept, preferred, func(format codec.Format) error {
		switch {
		case several && !format.HoldsSeveral():
			return problem.New(problem.BadRequest, "%s holds one array, but the outputs are %s",
				format, strings.Join(c.OutputNames(), ", ")).
				WithHint("Ask for format=npz or format=json, or for one of the outputs.")
		case c.Outputs == nil: // The operands have not been read yet, so the outputs' shapes are not known.
			return nil
		}
		return checkFormatFits(format, c.Outputs[0].Spec)
	})
}

// checkFormatFits refuses an array of more than two axes in a format that has only rows and columns.
func checkFormatFits(format codec.Format, spec array.Spec) error {
	if format != codec.MTX && format != codec.CSV || len(spec.Shape) <= 2 {
		return nil
	}
	return problem.New(problem.BadRequest, "%s holds one matrix, not a batch (%s)", format, spec).
		WithHint("Ask for format=npy or format=json.")
}

// chooseFormat returns named if that is set, and otherwise the best acceptable format. check refuses one that cannot hold the reply.
func chooseFormat(named codec.Format, accept string, preferred codec.Format, check func(codec.Format) error) (codec.Format, error) {
	if named != "" {
		return named, check(named)
	}
	var why string
	for _, format := range acceptableFormats(accept, preferred) {
		err := check(format)
		if err == nil {
			return format, nil
		}
		why = cmp.Or(why, ": "+problem.From(err).Detail)
	}
	var types []string
	for _, format := range codec.Formats() {
		if check(format) == nil {
			types = append(types, format.MediaType())
		}
	}
	return "", problem.New(problem.NotAcceptable, "Accept is %s, but this reply is one of %s%s", problem.Quote(accept),
		strings.Join(types, ", "), why).WithHint("Accept one of those, or name a format with the parameter format.")
}

// acceptableFormats lists the formats that an Accept header allows, the best first. At equal quality, a format that is named
// beats one that a wildcard matches, and after that the preferred one wins. An empty or malformed header allows all formats.
func acceptableFormats(accept string, preferred codec.Format) (ranked []codec.Format) {
	formats := append([]codec.Format{preferred}, slices.DeleteFunc(codec.Formats(), func(f codec.Format) bool { return f == preferred })...)
	// HTTP allows an empty element and an empty last parameter, which the library takes for malformed.
	var ranges []string
	for element := range strings.SplitSeq(accept, ",") {
		if element = strings.Trim(element, " \t;"); element != "" {
			ranges = append(ranges, element)
		}
	}
	if accept == "*/*" || len(ranges) == 0 {
		return formats
	}
	// The library breaks ties by the order of the header, so put the wildcards last.
	slices.SortStableFunc(ranges, func(a, b string) int { return strings.Count(a, "*") - strings.Count(b, "*") })
	accept = strings.Join(ranges, ",")

	var offers []contenttype.MediaType
	for _, format := range formats {
		offers = append(offers, contenttype.NewMediaType(format.MediaType()+";charset=utf-8"))
	}
	// application/octet-stream stands for the preferred format.
	if strings.Contains(accept, octetStream) {
		formats, offers = append(formats, preferred), append(offers, contenttype.NewMediaType(octetStream))
	}
	for len(offers) > 0 {
		best, _, err := contenttype.GetAcceptableMediaTypeFromHeader(accept, offers)
		if errors.Is(err, contenttype.ErrNoAcceptableTypeFound) {
			break
		} else if err != nil {
			return formats
		}
		i := slices.IndexFunc(offers, best.EqualsMIME)
		ranked = append(ranked, formats[i])
		formats, offers = slices.Delete(formats, i, i+1), slices.Delete(offers, i, i+1)
	}
	return ranked
}
