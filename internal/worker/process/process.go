// Package process finds the machine's devices and starts their worker processes.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

const sameReleaseHint = "Build linalgd and linalgd-cuda from the same release, with `make build cuda`."

// Process is a running worker that has sent Hello.
type Process struct {
	*protocol.Conn[protocol.ToWorker, protocol.FromWorker]
	Hello protocol.Hello

	command *exec.Cmd
	output  *output
	cancel  context.CancelFunc
}

// Start runs a worker, which is terminated when ctx ends. memory is the shared host memory, or nil if only its Hello is wanted.
func Start(ctx context.Context, command []string, memory *os.File, log *slog.Logger) (*Process, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, fmt.Errorf("making a socket for a worker: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	p := &Process{
		Conn:    protocol.NewConn[protocol.ToWorker, protocol.FromWorker](ours.(*net.UnixConn)),
		command: exec.CommandContext(ctx, command[0], command[1:]...),
		output:  &output{log: log},
		cancel:  cancel,
	}
	p.command.ExtraFiles = []*os.File{theirs, memory}
	p.command.Stdout, p.command.Stderr = p.output, p.output
	// When ctx ends, closing the socket asks the worker to stop. Package exec kills it if it is still there after WaitDelay.
	p.command.Cancel, p.command.WaitDelay = p.Close, protocol.StopGrace
	// In a group of its own, the worker is spared the Ctrl-C that tells the server to drain.
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(p.command.Start(), theirs.Close()); err != nil {
		cancel()
		return nil, problem.New(problem.NoDevice, "the worker could not be started: %v", errors.Join(err, ours.Close()))
	}

	first, err := p.Expect(func(m protocol.FromWorker) bool { return m.Hello != nil })
	if err != nil {
		return nil, err
	}
	p.Hello = *first.Hello
	if p.Hello.Protocol != protocol.Version {
		p.Stop()
		return nil, problem.New(problem.NoDevice, "%s speaks protocol %d, but this server speaks %d",
			command[0], p.Hello.Protocol, protocol.Version).WithHint(sameReleaseHint)
	}
	return p, nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	// Another worker that inherited an end would keep this one's socket from ever closing.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "server's end"), os.NewFile(uintptr(fds[1]), "worker's end")
	ours, err = net.FileConn(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Expect waits for the next message of the start-up, which must satisfy wanted. Otherwise it stops the worker and says why.
func (p *Process) Expect(wanted func(protocol.FromWorker) bool) (protocol.FromWorker, error) {
	message, err := p.Receive()
	// The worker's self-test may wait for kernels to compile. The caller bounds the whole start-up, with StartLimit.
	for err == nil && message.Compiling {
		message, err = p.Receive()
	}
	if err == nil && wanted(message) {
		return message, nil
	}
	ending := p.Stop()
	if message.Failure != nil {
		return message, message.Failure
	}
	if errors.Is(err, protocol.ErrNotAMessage) {
		return message, problem.New(problem.NoDevice, "%s cannot be used: %v", p.command.Path, err).WithHint(sameReleaseHint)
	}
	failure := problem.New(problem.NoDevice, "%s ended while starting: %s", p.command.Path, ending)
	if strings.Contains(ending, "libcuda.so") {
		failure.Hint = "Install the NVIDIA driver, 525 or later. In a container, pass the GPU in, as with `docker run --gpus all`."
	}
	return message, failure
}

// Terminate asks the worker to stop, and has it killed after protocol.StopGrace. It does not wait: Stop must still be called.
func (p *Process) Terminate() {
	p.cancel()
	// Receive must fail from now on. Close fails only if the socket is closed already.
	_ = p.Close()
}

// WasKilled reports whether a worker that has been reaped was ended from outside: by SIGKILL, or by a signal such as SIGTERM,
// on which it exits with status 0.
func (p *Process) WasKilled() bool {
	status, known := p.command.ProcessState.Sys().(syscall.WaitStatus)
	return p.command.ProcessState.Success() || known && status.Signal() == syscall.SIGKILL
}

// Stop terminates and reaps the worker, after which it can touch no memory. It returns how it ended, and the last line it printed.
func (p *Process) Stop() string {
	p.Terminate()
	// Its error is the exit status.
	_ = p.command.Wait()
	ending := p.command.ProcessState.String()
	if line := p.output.lastLine(); line != "" {
		ending += ", after printing " + line
	}
	return ending
}

// output logs what a worker prints, a line at a time, and keeps the line that best explains its end.
type output struct {
	log *slog.Logger
	mu  sync.Mutex
	// partial is a line that has yet to end. last is the latest line or, once crashed is set, the first line of the crash.
	partial []byte
	last    string
	crashed bool
}

func (o *output) Write(data []byte) (int, error) {
	const longestLine = 4 << 10
	o.mu.Lock()
	defer o.mu.Unlock()
	o.partial = append(o.partial, data...)
	for {
		line, rest, whole := bytes.Cut(o.partial, []byte("\n"))
		if !whole && len(line) < longestLine {
			return len(data), nil
		}
		if text := strings.TrimSpace(string(line)); text != "" {
			o.log.Warn("worker output", "line", text)
			// A Go crash gives its reason first, and then pages of stacks.
			if !o.crashed {
				o.last = text
				o.crashed = strings.HasPrefix(text, "panic:") || strings.HasPrefix(text, "fatal error:") || strings.HasPrefix(text, "SIG")
			}
		}
		o.partial = rest
	}
}

func (o *output) lastLine() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.last == "" {
		return ""
	}
	return fmt.Sprintf("%.300q", o.last)
}
