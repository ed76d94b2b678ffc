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
	// A reading is not shown once it is stale, and a reader that has been silent for long is replaced.
	stale, longestSilence = 5 * period, 30 * period
	longestPause          = time.Minute
)

// Monitor has the latest figures of each card. The nil one has none.
type Monitor struct {
	log     *slog.Logger
	stop    context.CancelFunc
	running sync.WaitGroup
	// tried is closed at the first reading, or the first failure.
	tried    chan struct{}
	hasTried sync.Once

	mu      sync.Mutex
	cards   map[string]api.Card
	readAt  time.Time
	xids    map[string]map[int]int
	failure string
	// instances maps the UUID that a worker gives for a MIG instance to the one that NVML does.
	instances map[string]string
}

// Watch keeps a reader running until Close. command is a program that calls Read.
func Watch(command []string, log *slog.Logger) *Monitor {
	ctx, stop := context.WithCancel(context.Background())
	m := &Monitor{log: log, stop: stop, tried: make(chan struct{}), xids: map[string]map[int]int{}, instances: map[string]string{}}
	m.running.Go(func() {
		for pause := period / 8; ; pause = min(2*pause, longestPause) {
			failure := m.follow(ctx, command)
			if ctx.Err() == nil {
				m.fail(failure)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	})
	return m
}

// Close ends the reader. It does not wait long for one that is stuck in the driver.
func (m *Monitor) Close() {
	if m == nil {
		return
	}
	m.stop()
	ended := make(chan struct{})
	go func() {
		m.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(stale):
	}
}

// follow runs one reader to its end, and says why that came.
func (m *Monitor) follow(ctx context.Context, command []string) (failure string) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	reader := exec.CommandContext(ctx, command[0], command[1:]...)
	// In a group of its own, it is spared the Ctrl-C that tells the server to drain.
	reader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := reader.StdoutPipe()
	if err == nil {
		err = reader.Start()
	}
	if err != nil {
		return err.Error()
	}
	silence := time.AfterFunc(longestSilence, kill)
	defer silence.Stop()
	for lines := bufio.NewScanner(out); lines.Scan(); silence.Reset(longestSilence) {
		// Any other line is the library's.
		if said := (message{}); json.Unmarshal(lines.Bytes(), &said) == nil {
			m.take(said)
			failure = said.Failure
		}
	}
	kill()
	return cmp.Or(failure, fmt.Sprint("the process that reads NVML ended: ", reader.Wait()))
}

func (m *Monitor) take(said message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case said.Cards != nil:
		m.cards, m.readAt, m.failure = said.Cards, time.Now(), ""
		for uuid := range said.Cards {
			// CUDA gives only a UUID's 16 bytes, which the worker writes as a card's.
			if digits, isInstance := strings.CutPrefix(uuid, "MIG-"); isInstance {
				m.instances["GPU-"+digits] = uuid
			}
		}
		m.hasTried.Do(func() { close(m.tried) })
	case said.Xid != nil:
		for _, uuid := range append(said.Xid.Instances, said.Xid.Card) {
			if m.xids[uuid] == nil {
				m.xids[uuid] = map[int]int{}
			}
			m.xids[uuid][said.Xid.Number]++
		}
		m.log.Warn("xid event", "uuid", said.Xid.Card, "xid", said.Xid.Number)
	}
}

func (m *Monitor) fail(why string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if why != m.failure {
		m.log.Warn("the cards' own metrics are absent", "reason", why)
	}
	m.cards, m.failure = nil, why
	m.hasTried.Do(func() { close(m.tried) })
}

// Await waits a few seconds at most for the first reading, and says why there is none.
func (m *Monitor) Await() (failure string) {
	if m == nil {
		return ""
	}
	select {
	case <-m.tried:
	case <-time.After(2 * stale):
		return "NVML does not answer"
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failure
}

// Describe adds to each device the figures of the card that has its UUID. NVML and CUDA number cards differently.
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
		// The Xid of a card that has stopped answering is the one that matters most.
		card, read := m.cards[d.UUID]
		if time.Since(m.readAt) > stale {
			card, read = api.Card{}, false
		}
		if card.Xids = maps.Clone(m.xids[d.UUID]); read || card.Xids != nil {
			devices[i].Card = &card
		}
	}
	return devices
}
