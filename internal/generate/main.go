// Command generate rewrites the files that follow from the operations' declarations in kernels/. Run it with
// `make generate`. A test fails while any of them is stale.
package main

import (
	"bytes"
	"embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/linalgd/linalgd/kernels/all"
)

//go:embed *.tmpl
var templates embed.FS

// target is a generated file, with the template in this folder that makes it from the list of operations.
type target struct {
	path, template string
	// With markers, only the text between the two is generated.
	begin, end string
}

func targets() []target {
	return []target{
		{path: "docs/operations.md", template: "operations.md.tmpl"},
		{path: "python/src/linalgd/_operations.py", template: "operations.py.tmpl"},
		{path: "openapi.yaml", template: "openapi.yaml.tmpl", begin: "\npaths:\n", end: "  # End of the generated operations.\n"},
	}
}

// render gives a target's present contents, and what they should be. root is the repository's folder.
func (t target) render(root string) (present, wanted []byte, err error) {
	parsed, err := template.New(t.template).Funcs(templateFuncs()).Funcs(pythonFuncs()).ParseFS(templates, t.template)
	if err != nil {
		return nil, nil, err
	}
	var text strings.Builder
	if err := parsed.Execute(&text, all.Ops()); err != nil {
		return nil, nil, err
	}
	present, err = os.ReadFile(filepath.Join(root, t.path))
	if err != nil || t.begin == "" {
		return present, []byte(text.String()), err
	}
	before, rest, _ := bytes.Cut(present, []byte(t.begin))
	_, after, found := bytes.Cut(rest, []byte(t.end))
	if !found {
		return nil, nil, fmt.Errorf("%s lacks %q followed by %q", t.path, t.begin, t.end)
	}
	return present, []byte(string(before) + t.begin + text.String() + t.end + string(after)), nil
}

func main() {
	for _, t := range targets() {
		_, wanted, err := t.render(".")
		if err == nil {
			err = os.WriteFile(t.path, wanted, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
