package main

import (
	"bytes"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for _, target := range targets() {
		present, wanted, err := target.render("../..")
		if err != nil {
			t.Error(err)
		} else if !bytes.Equal(present, wanted) {
			t.Errorf("%s is stale: run `make generate`", target.path)
		}
	}
}
