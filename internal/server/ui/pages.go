// Package ui serves the status page and the API reference. Both are plain JavaScript modules with no build step,
// and everything that they load is embedded in the program.
package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/linalgd/linalgd"
)

//go:embed *.html assets
var embedded embed.FS

// contentSecurityPolicy makes the browser refuse anything from another server, and any script that inserts a string as HTML.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Status serves the status page. With needsToken, the page asks for a token at once, without first getting a 401.
func Status(needsToken bool) http.HandlerFunc {
	page := must(embedded.ReadFile("status.html"))
	if needsToken {
		page = bytes.Replace(page, []byte("<body>"), []byte("<body data-needs-token>"), 1)
	}
	return staticFile("text/html", page)
}

// Docs serves the API reference, which its scripts draw from openapi.yaml.
func Docs() http.HandlerFunc { return staticFile("text/html", must(embedded.ReadFile("docs.html"))) }

// Assets returns a handler for each script, style sheet, image and data file that the pages load, by file name.
func Assets() map[string]http.Handler {
	assets := map[string]http.Handler{
		"openapi.json": lazyJSON(func() any { return orderedJSON(linalgd.OpenAPI()) }),
		"errors.json":  lazyJSON(func() any { return errorCodes() }),
	}
	mediaTypes := map[string]string{".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	for _, entry := range must(embedded.ReadDir("assets")) {
		assets[entry.Name()] = staticFile(mediaTypes[path.Ext(entry.Name())], must(embedded.ReadFile("assets/"+entry.Name())))
	}
	return assets
}

// lazyJSON serves value() as JSON. It calls value at the first request, so that the server's start does not wait for it.
func lazyJSON(value func() any) http.HandlerFunc {
	build := sync.OnceValue(func() http.Handler { return staticFile("application/json", must(json.Marshal(value()))) })
	return func(w http.ResponseWriter, r *http.Request) { build().ServeHTTP(w, r) }
}

// staticFile serves fixed content, with an ETag and the pages' security headers. It takes the media type as an argument, because
// the system's MIME table may lack an extension or map it wrongly.
func staticFile(mediaType string, content []byte) http.HandlerFunc {
	headers := map[string]string{
		"Content-Type": mediaType + "; charset=utf-8", "Cache-Control": "no-cache", "ETag": fmt.Sprintf(`W/"%.8x"`, sha256.Sum256(content)),
		"Content-Security-Policy": contentSecurityPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
	}
	return func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		// Only If-None-Match is passed on. ServeContent would answer a bad Range or If-Match with an error that is not a problem.
		withoutRange := &http.Request{Method: r.Method, Header: http.Header{"If-None-Match": r.Header["If-None-Match"]}}
		http.ServeContent(w, withoutRange, "", time.Time{}, bytes.NewReader(content))
	}
}

// must panics on an error. It is used only on embedded data, where an error is a bug.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
