// Package ui serves the status page and the API reference. All that they load is embedded.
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
var own embed.FS

// policy has the browser itself refuse whatever is not this server's, and any string that would be parsed as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Status serves the status page. It is told whether to ask for a token, so that it need not be refused first.
func Status(needsToken bool) http.HandlerFunc {
	page := must(own.ReadFile("status.html"))
	if needsToken {
		page = bytes.Replace(page, []byte("<body>"), []byte("<body data-needs-token>"), 1)
	}
	return newFile("text/html", page).ServeHTTP
}

// Docs serves the API reference, which its scripts draw from openapi.yaml.
func Docs() http.HandlerFunc { return newFile("text/html", must(own.ReadFile("docs.html"))).ServeHTTP }

// Assets has what the pages load, by name.
func Assets() map[string]http.Handler {
	assets := map[string]http.Handler{
		"openapi.json": lazyJSON(func() any { return orderedJSON(linalgd.OpenAPI()) }),
		"errors.json":  lazyJSON(func() any { return errorCodes() }),
	}
	mediaTypes := map[string]string{".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	for _, entry := range must(own.ReadDir("assets")) {
		assets[entry.Name()] = newFile(mediaTypes[path.Ext(entry.Name())], must(own.ReadFile("assets/"+entry.Name())))
	}
	return assets
}

// lazyJSON makes its file at the first request, so that a server's start does not wait for it.
func lazyJSON(value func() any) http.HandlerFunc {
	made := sync.OnceValue(func() *file { return newFile("application/json", must(json.Marshal(value()))) })
	return func(w http.ResponseWriter, r *http.Request) { made().ServeHTTP(w, r) }
}

type file struct {
	mediaType, tag string
	content        []byte
}

// newFile is given the type, since the system's table may lack it or have it wrong.
func newFile(mediaType string, content []byte) *file {
	return &file{mediaType: mediaType + "; charset=utf-8", tag: fmt.Sprintf(`W/"%.8x"`, sha256.Sum256(content)), content: content}
}

func (f *file) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Type": f.mediaType, "Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff",
		"Referrer-Policy": "no-referrer", "Cache-Control": "no-cache", "ETag": f.tag,
	} {
		w.Header().Set(name, value)
	}
	// The files are small, and a range of one could only be refused in another form than a problem.
	whole := r.Clone(r.Context())
	whole.Header = http.Header{"If-None-Match": r.Header["If-None-Match"]}
	http.ServeContent(w, whole, "", time.Time{}, bytes.NewReader(f.content))
}

// must is for embedded files, which cannot fail to be read.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
