package servertest

// This file checks requests and replies against openapi.yaml, so that every test also tests the API's description.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/linalgd/linalgd"
	"github.com/linalgd/linalgd/internal/array/codec"
)

var withID = regexp.MustCompile(`^(/v1/(?:matrices|jobs)/)([^/]+)(/data)?$`)

type contract struct{ *openapi3.T }

// Description is openapi.yaml, parsed and validated.
var Description = sync.OnceValues(func() (*openapi3.T, error) {
	for _, mediaType := range []string{
		codec.NPY.MediaType(), codec.NPZ.MediaType(), codec.MTX.MediaType(), codec.CSV.MediaType(), "application/yaml",
		"multipart/byteranges",
	} {
		openapi3filter.RegisterBodyDecoder(mediaType, openapi3filter.FileBodyDecoder)
	}
	loader := openapi3.NewLoader()
	description, err := loader.LoadFromData([]byte(linalgd.OpenAPI()))
	if err != nil {
		return nil, err
	}
	return description, description.Validate(loader.Context)
})

func loadContract(t *testing.T) *contract {
	description, err := Description()
	if err != nil {
		t.Fatal(err)
	}
	return &contract{description}
}

// check validates a reply, and the request too if the server accepted it.
func (c *contract) check(request *http.Request, body string, reply Reply) error {
	path, pathParams := request.URL.Path, map[string]string{}
	if parts := withID.FindStringSubmatch(path); parts != nil {
		path, pathParams["id"] = parts[1]+"{id}"+parts[3], parts[2]
	}
	item := c.Paths.Value(path)
	if item == nil || item.GetOperation(request.Method) == nil {
		return c.conforms("Problem", reply.Body)
	}
	request = request.Clone(request.Context())
	request.Body = io.NopCloser(strings.NewReader(body))
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: pathParams,
		Route: &routers.Route{Spec: c.T, Path: path, PathItem: item, Method: request.Method, Operation: item.GetOperation(request.Method)},
		Options: &openapi3filter.Options{
			IncludeResponseStatus: true, SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc,
		},
	}
	if reply.Status < http.StatusMultipleChoices {
		// The server detects a body's format, but the validator needs a Content-Type. It cannot read a bare NaN and takes
		// minutes over a large array, so those are passed off as opaque bytes.
		if !strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/") {
			label := "application/octet-stream"
			if len(body) < 64<<10 && json.Valid([]byte(body)) && request.Method != http.MethodPut {
				label = codec.JSON.MediaType()
			}
			request.Header.Set("Content-Type", label)
		}
		if err := openapi3filter.ValidateRequest(request.Context(), input); err != nil {
			return fmt.Errorf("the request: %w", err)
		}
	}
	err := openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: reply.Status, Header: reply.Header,
		Body: io.NopCloser(bytes.NewReader(reply.Body)), Options: input.Options,
	})
	if header := reply.Header.Get("Linalgd-Job"); header != "" {
		err = cmp.Or(err, c.conforms("Job", []byte(header)))
	}
	return err
}

func (c *contract) conforms(schema string, text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return c.Components.Schemas[schema].Value.VisitJSON(value)
}
