package storage

// An upload takes all of its memory before its first byte arrives, so a slow client could keep others out. An upload that
// falls behind a minimum rate is "stalled", and may be evicted until more bytes arrive. It is evicted only if another
// request needs the memory, so a pause on a quiet server costs nothing.

import (
	"sync"
	"time"
)

// MinRate is how fast an upload must arrive so as not to count as stalled.
type MinRate struct {
	// BytesPerSecond may be 0, and then any byte resets the deadline.
	BytesPerSecond int64
	// StallTimeout is how far the upload may fall behind that rate.
	StallTimeout time.Duration
}

// stallDeadline is when an upload will stall unless more bytes arrive.
type stallDeadline struct {
	MinRate
	// mu guards at. Every read of the socket moves the deadline, which is too often to take Store.mu.
	mu sync.Mutex
	at time.Time
}

// extend moves the deadline by bytes/BytesPerSecond, to at most StallTimeout from now. It reports whether it had passed.
func (d *stallDeadline) extend(bytes int) (hadPassed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	earned := d.StallTimeout
	if d.BytesPerSecond > 0 {
		earned = time.Duration(min(float64(bytes)/float64(d.BytesPerSecond), d.StallTimeout.Seconds()) * float64(time.Second))
	}
	now := time.Now()
	left := d.at.Sub(now)
	d.at = now.Add(min(max(left, 0)+earned, d.StallTimeout))
	return left <= 0
}

func (d *stallDeadline) get() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.at
}

// checkStalled puts an upload in the store's queue of stalled ones if its deadline has passed, and takes it out if not.
func (m *Matrix) checkStalled() {
	m.update(func() {
		switch deadline := m.upload.deadline.get(); {
		case m.deleted.Load() || len(m.upload.missing) == 0:
		case time.Now().Before(deadline):
			m.dequeue()
			m.upload.stallTimer.Reset(time.Until(deadline))
		default:
			m.enqueue(&m.store.stalled, deadline)
		}
	})
}

// abortUpload interrupts the parts that are being received, and records the eviction. Store.mu must be held.
func (m *Matrix) abortUpload() {
	for _, part := range m.upload.activeParts {
		part.Interrupt()
	}
	m.store.removed.add(m, stalledUpload)
}
