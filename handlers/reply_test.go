package handlers

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/api"
)

func TestJobHeaderIsShortASCII(t *testing.T) {
	warning := api.Warning{Code: api.WarnOverflow, Detail: "‖a‖\n" + strings.Repeat("x", 500)}
	for count, want := range map[int]string{1: warning.Detail, 10: "", 1000: ""} {
		header := jobHeader(api.Job{ID: "j_1", Warnings: slices.Repeat([]api.Warning{warning}, count)})
		var job api.Job
		if err := json.Unmarshal([]byte(header), &job); err != nil || len(header) >= 2048 ||
			strings.ContainsFunc(header, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("%d warnings: %v, %q", count, err, header)
		}
		if job.Truncated != (count > 1) || job.Warnings[0].Detail != want || job.Warnings[0].Code != warning.Code {
			t.Errorf("%d warnings: %s", count, header)
		}
	}
}
