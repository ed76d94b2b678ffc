package lib

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/linalgd/linalgd/internal/problem"
)

// CompileCached is Compile with its result kept in a folder, since compiling takes seconds and a worker that restarts
// should not. A folder that cannot be written, or a damaged file, only costs that time.
func (n *NVRTC) CompileCached(folder, name, source string, capability int) ([]byte, *problem.Call) {
	version, failed := n.Version()
	if failed != nil {
		return nil, failed
	}
	path := filepath.Join(folder, fmt.Sprintf("%x-nvrtc%s-sm%d", sha256.Sum256([]byte(source)), version, capability))
	// A file is the image's checksum, then the image.
	if kept, err := os.ReadFile(path); err == nil && len(kept) > sha256.Size {
		if sum := sha256.Sum256(kept[sha256.Size:]); bytes.HasPrefix(kept, sum[:]) {
			return kept[sha256.Size:], nil
		}
	}
	image, failed := n.Compile(name, source, capability)
	if failed == nil && os.MkdirAll(folder, 0o700) == nil {
		sum := sha256.Sum256(image)
		_ = os.WriteFile(path, append(sum[:], image...), 0o600)
	}
	return image, failed
}
