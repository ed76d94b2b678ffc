package gpumonitor

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/linalgd/linalgd/api"
)

const (
	// staleAfter is the age at which a reading is no longer shown.
	staleAfter = 5 * period
	// restartAfter is how long the reader may print nothing before it is killed.
	restartAfter = 30 * period
	// maxBackoff is the longest wait before the reader is started again.
	maxBackoff = time.Minute
)

// Monitor has the latest readings of each GPU. A nil Monitor has none.
type Monitor struct {
	log     *slog.Logger
	stop    context.CancelFunc
	stopped chan struct{}
	// first is closed at the first reading, or the first failure.
	first     chan struct{}
	firstOnce sync.Once

	mu sync.Mutex
	// cards has the readings taken at readAt, and xids counts the driver's error reports by number. Both are by UUID.
	cards  map[string]api.Card
	readAt time.Time
	xids   map[string]map[int]int
	// failure is why there are no readings, or "".
	failure string
	// instances maps the UUID that a worker gives for a MIG instance to the one that NVML does.
	instances map[string]string
}

// Watch keeps a reader running until Close. That is a child process, started with command, which prints NVML's readings as JSON.
func Watch(command []string, log *slog.Logger) *Monitor {
	ctx, stop := context.WithCancel(context.Background())
	m := &Monitor{
		log: log, stop: stop, stopped: make(chan struct{}), first: make(chan struct{}),
		xids: map[string]map[int]int{}, instances: map[string]string{},
	}
	go func() {
		defer close(m.stopped)
		for backoff := period / 8; ; backoff = min(2*backoff, maxBackoff) {
			failure := m.runReader(ctx, command)
			if ctx.Err() == nil {
				m.fail(failure)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(backoff):
			}
		}
	}()
	return m
}

// Close ends the reader. It does not wait long for one that is stuck in the driver.
func (m *Monitor) Close() {
	if m == nil {
		return
	}
	m.stop()
	select {
	case <-m.stopped:
	case <-time.After(staleAfter):
	}
}

// runReader runs the reader until it ends, and returns the reason why it did.
func (m *Monitor) runReader(ctx context.Context, command []string) (failure string) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	reader := exec.CommandContext(ctx, command[0], command[1:]...)
	// A separate process group keeps the terminal's Ctrl-C from reaching it while the server drains.
	reader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := reader.StdoutPipe()
	if err == nil {
		err = reader.Start()
	}
	if err != nil {
		return err.Error()
	}
	silence := time.AfterFunc(restartAfter, kill)
	defer silence.Stop()
	for lines := bufio.NewScanner(out); lines.Scan(); silence.Reset(restartAfter) {
		// NVML may print lines of its own, which are ignored.
		if msg := (message{}); json.Unmarshal(lines.Bytes(), &msg) == nil {
			m.apply(msg)
			failure = msg.Failure
		}
	}
	kill()
	return cmp.Or(failure, fmt.Sprint("the process that reads NVML ended: ", reader.Wait()))
}

func (m *Monitor) apply(msg message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case msg.Cards != nil:
		m.cards, m.readAt, m.failure = msg.Cards, time.Now(), ""
		for uuid := range msg.Cards {
			// CUDA gives only the 16 bytes of a UUID, so a worker always writes it with the prefix GPU-.
			if digits, isInstance := strings.CutPrefix(uuid, "MIG-"); isInstance {
				m.instances["GPU-"+digits] = uuid
			}
		}
		m.firstOnce.Do(func() { close(m.first) })
	case msg.Xid != nil:
		for _, uuid := range append(msg.Xid.Instances, msg.Xid.Card) {
			if m.xids[uuid] == nil {
				m.xids[uuid] = map[int]int{}
			}
			m.xids[uuid][msg.Xid.Number]++
		}
		m.log.Warn("xid event", "uuid", msg.Xid.Card, "xid", msg.Xid.Number)
	}
}

func (m *Monitor) fail(why string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if why != m.failure {
		m.log.Warn("the cards' own metrics are absent", "reason", why)
	}
	m.cards, m.failure = nil, why
	m.firstOnce.Do(func() { close(m.first) })
}

// Await waits up to ten seconds for the first reading. If there is none, it returns the reason.
func (m *Monitor) Await() (failure string) {
	if m == nil {
		return ""
	}
	select {
	case <-m.first:
	case <-time.After(2 * staleAfter):
		return "NVML does not answer"
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failure
}

// Describe sets the Card of each device. It matches them by UUID, because NVML and CUDA number GPUs differently.
// The worker of a MIG instance has its card's UUID if it was built with CUDA 12, and the instance's with CUDA 13.
func (m *Monitor) Describe(devices []api.Device) []api.Device {
	if m == nil {
		return devices
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, d := range devices {
		d.UUID = cmp.Or(m.instances[d.UUID], d.UUID)
		devices[i].UUID = d.UUID
		card, read := m.cards[d.UUID]
		if time.Since(m.readAt) > staleAfter {
			card, read = api.Card{}, false
		}
		// Xids are shown even without a reading, since they may explain why the GPU has stopped answering.
		card.Xids = maps.Clone(m.xids[d.UUID])
		if read || card.Xids != nil {
			devices[i].Card = &card
		}
	}
	return devices
}
