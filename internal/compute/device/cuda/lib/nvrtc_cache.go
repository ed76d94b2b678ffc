package lib

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"

	"github.com/linalgd/linalgd/internal/problem"
)

// CompileCached is Compile with its result kept in a folder, so that a worker that restarts need not compile again. A folder
// that cannot be written, or a damaged file, costs only that time.
func (n *NVRTC) CompileCached(folder string, program Program, capability int) (image Image, failed *problem.Call) {
	version, failed := n.Version()
	if failed != nil {
		return image, failed
	}
	// fmt prints a map in the order of its keys.
	hash := sha256.Sum256(fmt.Append(nil, program))
	path := filepath.Join(folder, fmt.Sprintf("%x-nvrtc%s-sm%d", hash, version, capability))

	// A file is a checksum, and then the image in gob's format.
	if file, err := os.ReadFile(path); err == nil && len(file) > sha256.Size {
		sum := sha256.Sum256(file[sha256.Size:])
		if bytes.HasPrefix(file, sum[:]) && gob.NewDecoder(bytes.NewReader(file[sha256.Size:])).Decode(&image) == nil {
			return image, nil
		}
	}
	image, failed = n.Compile(program, capability)
	var encoded bytes.Buffer
	if failed == nil && os.MkdirAll(folder, 0o700) == nil && gob.NewEncoder(&encoded).Encode(image) == nil {
		sum := sha256.Sum256(encoded.Bytes())
		_ = os.WriteFile(path, append(sum[:], encoded.Bytes()...), 0o600)
	}
	return image, failed
}
