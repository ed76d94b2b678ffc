package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/latency"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/version"
)

// serve runs the server until SIGTERM or Ctrl-C.
func serve(opts options) error {
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: opts.logLevel}))
	ctx, forgetSignals := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer forgetSignals()

	defer runtime.KeepAlive(latency.Ballast())

	listener, err := net.Listen("tcp", opts.listen)
	if err != nil {
		return problem.New(problem.Internal, "%v", err).WithHint("Choose another address with --listen, as HOST:PORT.")
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("listening beyond loopback: anyone who can reach this address can run jobs")
	}
	parts, err := start(ctx, opts, log)
	if err != nil {
		if ctx.Err() != nil {
			log.Info("stopped while starting")
			return nil
		}
		return err
	}
	defer parts.Pool.Close()

	server := &http.Server{
		Handler:           handlers.New(parts),
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Info("listening", "url", "http://"+listener.Addr().String(), "version", version.Number, "host_memory", matrix.FormatBytes(parts.Host.Size()))
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// A second signal ends the process at once.
	forgetSignals()
	stop(server, parts, time.Duration(opts.drainTimeout))
	return nil
}

func start(ctx context.Context, opts options, log *slog.Logger) (handlers.Config, error) {
	found, err := discover(ctx, opts)
	if err != nil {
		return handlers.Config{}, err
	}
	if found.NoGPU != nil {
		log.Warn("no GPU, so jobs run on the CPU", "reason", found.NoGPU.Detail, "hint", found.NoGPU.Hint)
	}
	return assemble(ctx, opts, found.Devices, log)
}

// stop keeps listening while jobs drain, so that probes and new callers are told why they are refused.
func stop(server *http.Server, parts handlers.Config, drainTimeout time.Duration) {
	parts.Log.Info("draining", "timeout", drainTimeout.String())
	draining, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	cancelled := parts.Runner.Drain(draining)

	lastReplies, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if server.Shutdown(lastReplies) != nil {
		// What is left is stalled transfers, which nothing but closing will end.
		_ = server.Close()
	}
	parts.Log.Info("stopped", "cancelled_jobs", cancelled)
}
