package ui

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/linalgd/linalgd"
)

func get(handler http.Handler, headers ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	handler.ServeHTTP(reply, request)
	return reply
}

func TestEverythingThePagesLoadIsEmbedded(t *testing.T) {
	assets := Assets()
	for _, page := range []http.Handler{Status(true), Docs()} {
		loaded := regexp.MustCompile(`<(?:link|script|img)[^>]* (?:src|href)="(.*?)"`).FindAllStringSubmatch(get(page).Body.String(), -1)
		for _, match := range loaded {
			if assets[strings.TrimPrefix(match[1], "assets/")] == nil {
				t.Errorf("%s is not embedded", match[1])
			}
		}
		if len(loaded) < 3 {
			t.Errorf("the page loads only %v", loaded)
		}
	}
}

func TestEveryModuleThatIsImportedIsEmbedded(t *testing.T) {
	assets, imports := Assets(), 0
	for name, asset := range assets {
		for _, match := range regexp.MustCompile(`(?m)^import .*"(.*)";$`).FindAllStringSubmatch(get(asset).Body.String(), -1) {
			imports++
			if assets[strings.TrimPrefix(match[1], "./")] == nil {
				t.Errorf("%s imports %s, which is not embedded", name, match[1])
			}
		}
	}
	if imports == 0 {
		t.Error("no import was found")
	}
}

func TestUnchangedAssetGives304(t *testing.T) {
	for name, asset := range Assets() {
		first := get(asset)
		again := get(asset, "If-None-Match", first.Header().Get("ETag"))
		if first.Code != http.StatusOK || again.Code != http.StatusNotModified {
			t.Errorf("%s gave %d and then %d", name, first.Code, again.Code)
		}
	}
}

func TestOrderedJSONKeepsTheOrderOfKeys(t *testing.T) {
	got, err := json.Marshal(orderedJSON("z: &list [1, 2.5, \"n\", true, null]\n\"200\": {b: *list, a: {}}\na: |\n  two\n  lines\n"))
	const want = `{"z":[1,2.5,"n",true,null],"200":{"b":[1,2.5,"n",true,null],"a":{}},"a":"two\nlines\n"}`
	if string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOpenAPIJSONMatchesTheYAML(t *testing.T) {
	var want, got any
	if err := yaml.Unmarshal([]byte(linalgd.OpenAPI()), &want); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(get(Assets()["openapi.json"]).Body.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(must(json.Marshal(got)), must(json.Marshal(want))) {
		t.Error("openapi.json differs from openapi.yaml")
	}
}
