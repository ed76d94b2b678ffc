package storage

import (
	"context"
	"fmt"

	"github.com/linalgd/linalgd/api"
)

// Attempt identifies one run of the job that writes a matrix.
type Attempt int

// progress is how far a job has got with writing a matrix, and its client with downloading it.
type progress struct {
	// landed is how many bytes, from the first, the current attempt has written.
	landed  int64
	attempt Attempt

	delivery delivery
}

// SetBytesWritten says that a job has written this many bytes, from the first. A count that does not grow starts a new attempt, since a
// worker that doubts a result runs the whole plan again by itself.
func (m *Matrix) SetBytesWritten(bytes int64) {
	defer m.lock()()
	if bytes <= m.landed {
		m.attempt++
	}
	m.landed = bytes
	m.announce()
}

// Restart says that the job is to run again, so what it has written no longer counts.
func (m *Matrix) Restart() { m.SetBytesWritten(0) }

// Finish says that every byte has been written. The matrix is ready once it has been saved, if it is to be.
func (m *Matrix) Finish() error {
	if err := m.Save(); err != nil {
		return err
	}
	defer m.lock()()
	m.state, m.landed = api.Ready, m.PackedBytes()
	m.announce()
	return nil
}

// Await waits until the matrix is ready, or ctx ends.
func (m *Matrix) Await(ctx context.Context) error {
	return m.waitUntil(ctx, func() bool { return false })
}

// AwaitBytes waits until the matrix is ready, or its job has written the bytes of Data before end, or ctx ends. If the matrix is
// not ready, those bytes are the job's result only if that attempt succeeds.
func (m *Matrix) AwaitBytes(ctx context.Context, end int64) (attempt Attempt, ready bool, err error) {
	err = m.waitUntil(ctx, func() bool {
		attempt, ready = m.attempt, m.state == api.Ready
		return m.published && end <= m.landed
	})
	return attempt, ready, err
}

// AwaitAttempt waits until this attempt has written the bytes of Data before end, or has succeeded. With an end past the data it
// waits for success. It fails if the job fails, is cancelled or runs again.
func (m *Matrix) AwaitAttempt(ctx context.Context, attempt Attempt, end int64) error {
	var superseded bool
	err := m.waitUntil(ctx, func() bool {
		superseded = m.attempt != attempt
		return superseded || m.published && end <= m.landed
	})
	if superseded {
		return fmt.Errorf("the job that writes %s runs again", m.ID)
	}
	return err
}

// waitUntil waits until the matrix is ready or done reports true. done is called with the lock held, after each change.
func (m *Matrix) waitUntil(ctx context.Context, done func() bool) error {
	for {
		unlock := m.lock()
		finished, state, published, changed := done(), m.state, m.published, m.changed
		unlock()
		switch {
		case finished || state == api.Ready:
			return nil
		case !published:
			return m.store.unknown(m.ID)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return NotReady(m.ID, state)
		}
	}
}
