package disk

// names.jsonl has a line for each change to the table of names. It remembers what no matrix here shows: names on other replicas,
// deleted names, and those of matrices that were only in memory.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage/names"
)

func (d *Dir) namesPath() string { return filepath.Join(filepath.Dir(d.matrices), "names.jsonl") }

// ReadNames returns the bindings in the log. It skips any line that a crash has torn.
func (d *Dir) ReadNames() (bindings []names.Binding, err error) {
	text, err := os.ReadFile(d.namesPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	for line := range bytes.Lines(text) {
		if b := (names.Binding{}); json.Unmarshal(line, &b) == nil {
			bindings = append(bindings, b)
		}
	}
	return bindings, nil
}

// ReplaceNames starts the log afresh with these bindings.
func (d *Dir) ReplaceNames(bindings []names.Binding) error {
	return d.reportNames(replaceFile(d.namesPath(), true, func(w io.Writer) error { return encodeNames(w, bindings) }))
}

// AppendNames adds to the log. After an error its last line may be torn, so it must be replaced.
func (d *Dir) AppendNames(bindings []names.Binding) error {
	file, err := os.OpenFile(d.namesPath(), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		err = errors.Join(encodeNames(file, bindings), file.Sync(), file.Close())
	}
	return d.reportNames(err)
}

func encodeNames(w io.Writer, bindings []names.Binding) error {
	var lines bytes.Buffer
	for _, b := range bindings {
		if err := json.NewEncoder(&lines).Encode(b); err != nil {
			return err
		}
	}
	_, err := lines.WriteTo(w)
	return err
}

func (d *Dir) reportNames(err error) error {
	if err != nil {
		d.report("", problem.New(problem.DiskError, "the names could not be written: %v", err))
	}
	return err
}
