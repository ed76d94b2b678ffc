package ui

// This file makes the two JSON files from which the /docs page draws itself: openapi.yaml converted, and the error codes.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/linalgd/linalgd/internal/problem"
)

// orderedJSON is YAML text that marshals as JSON with its keys in the order written, which is the order that the page shows.
type orderedJSON string

func (text orderedJSON) MarshalJSON() ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err := writeJSON(&out, document.Content[0])
	return out.Bytes(), err
}

func writeJSON(out *bytes.Buffer, node *yaml.Node) error {
	switch node.Kind {
	case yaml.AliasNode:
		return writeJSON(out, node.Alias)
	case yaml.ScalarNode:
		var value any
		if err := node.Decode(&value); err != nil {
			return err
		}
		return json.NewEncoder(out).Encode(value)
	}
	// A mapping's Content alternates keys and values, so its separators alternate too: a colon precedes each odd child.
	brackets, separators := "[]", ",,"
	if node.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out.WriteByte(brackets[0])
	for i, child := range node.Content {
		if i > 0 {
			out.WriteByte(separators[i%2])
		}
		if err := writeJSON(out, child); err != nil {
			return err
		}
	}
	return out.WriteByte(brackets[1])
}

// errorCodes returns one problem for each error code, without a detail, sorted by HTTP status.
func errorCodes() (problems []*problem.Problem) {
	for code := range problem.Codes() {
		problems = append(problems, problem.New(code, ""))
	}
	slices.SortFunc(problems, func(a, b *problem.Problem) int { return cmp.Or(a.Status-b.Status, cmp.Compare(a.Code, b.Code)) })
	return problems
}
