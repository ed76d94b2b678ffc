package server

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/server/doctor"
)

// examine starts the service as serve would, without listening, and checks it.
func examine(opts options) error {
	ctx := context.Background()
	fmt.Printf("linalgd %s, %s, %s/%s\n", version.Number, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	found, err := discover(ctx, opts)
	if err != nil {
		return err
	}
	if found.NoGPU != nil {
		fmt.Printf("No GPU: %s.\n%s\n", found.NoGPU.Detail, found.NoGPU.Hint)
	}
	parts, err := assemble(ctx, opts, found.Devices, nil, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer parts.Pool.Close()
	defer parts.Cards.Close()
	fmt.Printf("Host memory for jobs: %s\n", array.FormatBytes(parts.Host.Size()))
	if parts.Cards != nil {
		if failure := parts.Cards.Await(); failure != "" {
			fmt.Printf("No metrics of the cards themselves, which jobs do not need: %s.\nIn a container, NVIDIA_DRIVER_CAPABILITIES must have utility.\n", failure)
		}
	}
	return doctor.Run(ctx, os.Stdout, parts.Runner, parts.Cards.Describe(parts.Pool.Devices()))
}
