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
	"github.com/linalgd/linalgd/internal/platform/latency"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/listener"
)

// serve runs the server until SIGTERM or Ctrl-C, and then shuts it down gracefully. A second one ends it at once. SIGUSR1 also
// removes it from its replicas, and does not count as one of the two.
func serve(opts options) error {
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: opts.logLevel}))
	ctx, stopNotify := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stopNotify()
	// The second signal is caught too, so that svc.Close still waits for the workers. In a container they would be
	// killed, in the middle of releasing their devices, when this process exits.
	stops, removal := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGTERM, os.Interrupt)
	defer signal.Stop(stops)
	signal.Notify(removal, syscall.SIGUSR1)
	defer runtime.KeepAlive(latency.Ballast())

	socket, url, err := listen(opts, log)
	if err != nil {
		return err
	}
	opts.AllowedHosts = hostNames(opts, socket.Addr())
	svc, err := startService(ctx, opts, log, func(why *problem.Problem) {
		log.Warn("no GPU, so jobs run on the CPU", "reason", why.Detail, "hint", why.Hint)
	})
	if err != nil {
		if ctx.Err() != nil {
			log.Info("stopped while starting")
			return nil
		}
		return err
	}
	defer svc.Close()

	server := &http.Server{
		Handler:           handlers.New(svc.Config),
		MaxHeaderBytes:    handlers.MaxHeaderBytes,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	listener.Limit(server, opts.Limits.Connections)
	listener.PollWhenIdle(server)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(socket) }()
	log.Info("listening", "url", url, "version", version.Number, "host_memory", array.FormatBytes(svc.Host.Size()))
	var leaves bool
	select {
	case err := <-failed:
		return err
	case <-removal:
		leaves = true
	case <-ctx.Done():
	}

	// Whoever sends SIGTERM during a removal may send SIGKILL next, so what has not moved by then goes to disk, if there is one.
	handingOver := context.Background()
	if leaves && svc.Disk != nil {
		handingOver = ctx
	}
	stopped := make(chan error, 1)
	go func() { stopped <- shutDown(handingOver, server, svc, opts, leaves) }()
	for range cap(stops) {
		select {
		case err := <-stopped:
			return err
		case <-stops:
		}
	}
	return errors.New("a second signal cut the draining short")
}
