//go:build e2e

package e2e

// This file runs the blocks of docs/recipes.md, as they stand, in R, Julia and Octave.

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestRecipes(t *testing.T) {
	// conda-forge's Octave finds its library only by this variable, which activating its environment would set.
	octaveHome := "OCTAVE_HOME=" + filepath.Dir(filepath.Dir(must(filepath.EvalSymlinks(must(exec.LookPath("octave-cli"))))))
	for _, language := range []struct{ name, extension, program, warning string }{
		{"r", ".R", "Rscript", "Warning message:\n"},
		{"julia", ".jl", "julia", "Warning: "},
		{"matlab", ".m", "octave-cli", "warning: "},
	} {
		t.Run(language.name, func(t *testing.T) {
			t.Parallel()
			blocks := regexp.MustCompile("(?s)```"+language.name+"\n(.*?)```").FindAllStringSubmatch(read(inCheckout("docs/recipes.md")), -1)
			if len(blocks) != 2 {
				t.Fatalf("the page has %d blocks, want an example and the recipe", len(blocks))
			}
			usage, recipe := blocks[0][1], blocks[1][1]
			s := servertest.Start(t, servertest.Options{Tokens: twoTenants})
			sh := newShell(t, octaveHome)
			loggedIn := sh.with("LINALGD_URL="+s.URL+"/", "LINALGD_TOKEN="+visionToken)
			write(t, sh.path(strings.Fields(recipe)[1]), recipe)
			example := write(t, sh.path("analysis"+language.extension), usage)
			checks := write(t, sh.path("checks"+language.extension), usage+read("testdata/recipes/checks"+language.extension))

			output, err := loggedIn.command(language.program, checks).CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			for _, want := range []string{
				language.warning + "singular: the pivot U[1,1]",
				"caught not_positive_definite: potrf: the leading minor of order 1", "positive definite. Try a small shift",
				"caught not_found: ", `caught bad_request: potrf: "colour" is unknown`,
			} {
				if !strings.Contains(string(output), want) {
					t.Errorf("the output lacks %q:\n%s", want, output)
				}
			}

			var stored api.Page[api.Matrix]
			decode(t, string(s.As(visionToken).Get("/v1/matrices").Body), &stored)
			var left []string
			for _, m := range stored.Items {
				left = append(left, m.Name+" in order "+m.Order)
			}
			if want := []string{"flexibility in order C", "stiffness in order F"}; !slices.Equal(left, want) {
				t.Errorf("the server is left with %q, want %q", left, want)
			}

			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "<h1>Bad gateway</h1>", http.StatusBadGateway)
			}))
			defer proxy.Close()
			sh.with("LINALGD_URL="+proxy.URL).expectFailure("answered 502", language.program, example)
			sh.with("LINALGD_URL="+s.URL, "LINALGD_TOKEN=").expectFailure("unauthorized: ", language.program, example)
		})
	}
}
