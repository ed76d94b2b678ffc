package tenant

import (
	"crypto/sha256"
	"maps"
	"strings"
	"testing"
)

// Each has the fewest characters that a token may have.
const oldToken, newToken, otherToken = "secret#1kQ7vZ2mX", "secret-p9Lw4RtBs", "secret-h3Nf8Ys1D"

func digestOf(token string) digest { return sha256.Sum256([]byte(token)) }

func TestTokenFile(t *testing.T) {
	grants, quotas, err := parseTokens("\ufeff# teams\r\n\r\nlab "+oldToken+" bytes=1KiB # being replaced\r\n  lab\t"+newToken+
		" role=admin jobs=3\rci@example.org "+otherToken+" role=metrics\n", Quota{Bytes: 5, Jobs: 6})
	want := map[digest]grant{
		digestOf(oldToken): {"lab", User}, digestOf(newToken): {"lab", Admin}, digestOf(otherToken): {"ci@example.org", Metrics},
	}
	if err != nil || !maps.Equal(grants, want) || quotas["lab"] != (Quota{Bytes: 1024, Jobs: 3}) || quotas["ci@example.org"][Bytes] != 5 {
		t.Errorf("got %v, %v, %v", grants, quotas, err)
	}
}

func TestBadLineIsNamedAndGrantsNothing(t *testing.T) {
	const line = "a " + oldToken
	for text, want := range map[string]string{
		"secret": "line 1: a line is NAME TOKEN", "\n../secret " + oldToken: "line 2: a name is",
		line + "\nb " + oldToken: "line 2: another name", "a secret\nb secret": "line 2: the token",
		line + " secret": "only bytes", line + " bytes=secret": "want a size", line + " jobs=0": "positive", line + "é": "ASCII",
		line + " role=secret": "only role", line + " role": "only role", "a #secret": "comment", "a bytes=1000000000000": "NAME TOKEN",
		"a " + oldToken[:15]: "openssl rand", oldToken[:6] + newToken + " lab": "follows the name",
	} {
		grants, _, err := parseTokens(text+"\ngood "+otherToken, Quota{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", text, err)
		}
		if !maps.Equal(grants, map[digest]grant{digestOf(otherToken): {name: "good"}}) {
			t.Errorf("%q grants %v", text, grants)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("# teams\nlab " + oldToken + " bytes=1.5GiB jobs=3\r\nci " + newToken + " role=admin\nshort token\n")
	f.Fuzz(func(t *testing.T, text string) {
		grants, quotas, _ := parseTokens(text, Quota{Bytes: 1, Jobs: 1})
		for _, g := range grants {
			if !ValidName(g.name) || quotas[g.name][Bytes] < 1 || quotas[g.name][Jobs] < 1 ||
				g.role == Admin && !strings.Contains(text, "admin") {
				t.Errorf("%+v has the quota %v", g, quotas[g.name])
			}
		}
		for _, word := range strings.Fields(text) {
			if _, granted := grants[digestOf(word)]; granted && len(word) < minTokenLength {
				t.Errorf("%q is a token", word)
			}
		}
	})
}
