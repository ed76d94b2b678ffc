package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/linalgd/linalgd/handlers"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/latency"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/server/listener"
)

// mostHeaderBytes bounds the request line and the headers together.
const mostHeaderBytes = 64 << 10

// serve runs the server until SIGTERM or Ctrl-C.
func serve(opts options) error {
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: opts.logLevel}))
	ctx, forgetSignals := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer forgetSignals()

	defer runtime.KeepAlive(latency.Ballast())

	socket, url, err := listen(opts, log)
	if err != nil {
		return err
	}
	fleet, err := join(opts, log)
	if err != nil {
		return err
	}
	defer fleet.Close()
	parts, err := start(ctx, opts, fleet, log)
	if err != nil {
		if ctx.Err() != nil {
			log.Info("stopped while starting")
			return nil
		}
		return err
	}
	defer parts.Pool.Close()
	defer parts.Cards.Close()
	if err := restore(opts.dataDir, parts); err != nil {
		return err
	}
	parts.Hosts = append(hosts(opts, socket.Addr()), fleet.Hosts()...)

	server := &http.Server{
		Handler:           handlers.New(parts),
		MaxHeaderBytes:    mostHeaderBytes,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	listener.Limit(server, opts.maxConnections)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(socket) }()
	log.Info("listening", "url", url, "version", version.Number, "host_memory", array.FormatBytes(parts.Host.Size()))
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// After a second signal the workers are still waited for: in a container, this process's exit would kill them.
	again, forgetAgain := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer forgetAgain()
	forgetSignals()
	stopped := make(chan struct{})
	go func() {
		stop(server, parts, opts.delay(), time.Duration(opts.drainTimeout))
		close(stopped)
	}()
	select {
	case <-stopped:
		return nil
	case <-again.Done():
		return errors.New("a second signal cut the draining short")
	}
}

func start(ctx context.Context, opts options, fleet *cluster.Cluster, log *slog.Logger) (handlers.Config, error) {
	found, err := discover(ctx, opts)
	if err != nil {
		return handlers.Config{}, err
	}
	if found.NoGPU != nil {
		log.Warn("no GPU, so jobs run on the CPU", "reason", found.NoGPU.Detail, "hint", found.NoGPU.Hint)
	}
	return assemble(ctx, opts, found.Devices, fleet, log)
}

// stop keeps listening while jobs drain, so that probes and new callers are told why they are refused.
func stop(server *http.Server, parts handlers.Config, delay, drainTimeout time.Duration) {
	// A result that has lain unfetched for as long as draining may take is being kept, not waited for.
	recent := time.Now().Add(-drainTimeout)
	if parts.Cluster.Stop(); delay > 0 {
		parts.Log.Info("stopping", "drain_delay", delay.String())
		time.Sleep(delay)
	}
	parts.Log.Info("draining", "timeout", drainTimeout.String())
	draining, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	cancelled := parts.Runner.Drain(draining)

	// A client fetches a job's stored outputs in requests of its own. The lull lets it ask for the job's record after those.
	const lull = 500 * time.Millisecond
	for (parts.Store.Undelivered(recent) > 0 || parts.Store.IdleFor() < max(lull, delay)) && draining.Err() == nil {
		time.Sleep(lull / 10)
	}
	deadline, _ := draining.Deadline()
	lastReplies, cancel := context.WithTimeout(context.Background(), max(time.Until(deadline), time.Second))
	defer cancel()
	if server.Shutdown(lastReplies) != nil {
		// What is left is stalled transfers, which nothing but closing will end.
		_ = server.Close()
	}
	parts.Log.Info("stopped", "cancelled_jobs", cancelled, "undelivered_results", parts.Store.Undelivered(recent))
}
