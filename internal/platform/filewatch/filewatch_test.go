package filewatch

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Giving a file back its permissions changes neither its time nor its size.
func TestFailedReadIsTriedAgainWithoutAChange(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tokens")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	readable, reports := true, 0
	write("old")
	v, err := New(func() (string, error) {
		if !readable {
			return "", os.ErrPermission
		}
		text, err := os.ReadFile(path)
		return string(text), err
	}, func(error) { reports++ }, path)
	if err != nil {
		t.Fatal(err)
	}
	readable = false
	write("newer")
	if first, second := v.Get(), v.Get(); first != "old" || second != "old" || reports != 1 {
		t.Errorf("while it cannot be read, got %q and %q with %d reports", first, second, reports)
	}
	if readable = true; v.Get() != "newer" {
		t.Errorf("once it can be read, got %q", v.Get())
	}
}
