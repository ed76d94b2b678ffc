package server

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/doctor"
)

// runDoctor is `linalgd doctor`. It starts the service without listening, and tests every device.
func runDoctor(opts options) error {
	ctx := context.Background()
	fmt.Printf("linalgd %s, %s, %s/%s\n", version.Number, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	// A server may be running with the same flags, so leave its data folder and its peers alone.
	opts.DataDir, opts.Cluster = "", cluster.Config{}
	svc, err := startService(ctx, opts, slog.New(slog.DiscardHandler), func(why *problem.Problem) {
		fmt.Printf("No GPU: %s.\n%s\n", why.Detail, why.Hint)
	})
	if err != nil {
		return err
	}
	defer svc.Close()
	fmt.Printf("Host memory for jobs: %s\n", array.FormatBytes(svc.Host.Size()))
	if failure := svc.Cards.Await(); failure != "" {
		fmt.Printf("No metrics of the cards themselves, which jobs do not need: %s.\n", failure)
		fmt.Println("In a container, NVIDIA_DRIVER_CAPABILITIES must include utility.")
	}
	return doctor.Run(ctx, os.Stdout, svc.Runner, svc.Cards.Describe(svc.Pool.Devices()))
}
