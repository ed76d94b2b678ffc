package tenant

import (
	"crypto/sha256"
	"strings"
	"testing"
)

func TestTokenFile(t *testing.T) {
	names, quotas, err := parseTokens("\ufeff# teams\r\n\r\nlab old#1 bytes=1KiB # being replaced\r\n  lab\tnew jobs=3\rci@example.org t\n", Quota{Bytes: 5, Jobs: 6})
	if err != nil || len(names) != 3 || names[sha256.Sum256([]byte("old#1"))] != "lab" || quotas["lab"] != (Quota{Bytes: 1024, Jobs: 3}) || quotas["ci@example.org"][Bytes] != 5 {
		t.Errorf("got %v, %v, %v", names, quotas, err)
	}
	for text, want := range map[string]string{
		"secret": "line 1: a line is NAME TOKEN", "\n../secret secret": "line 2: a name is", "a secret\nb secret": "line 2: another name",
		"a secret secret": "only bytes", "a b bytes=secret": "want a size", "a b jobs=0": "positive", "a secreté": "ASCII", "a #secret": "comment",
		"secret0123456789abcdef lab": "the name comes first",
	} {
		if _, _, err := parseTokens(text, Quota{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("# teams\nlab token bytes=1.5GiB jobs=3\r\nci other\n")
	f.Fuzz(func(t *testing.T, text string) {
		names, quotas, _ := parseTokens(text, Quota{Bytes: 1, Jobs: 1})
		for digest, name := range names {
			if !ValidName(name) || digest == sha256.Sum256(nil) || quotas[name][Bytes] < 1 || quotas[name][Jobs] < 1 {
				t.Errorf("%q has the quota %v, or an empty token", name, quotas[name])
			}
		}
	})
}
