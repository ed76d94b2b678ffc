package storage

// A client may start to download a job's output while the job is still writing it. This file tracks how much has been
// written, and lets downloads wait for more. If the job runs again, what was downloaded so far may be wrong.

import (
	"context"
	"fmt"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// Attempt identifies one run of the job that writes a matrix.
type Attempt int

// SetBytesWritten notes that the job has written this many bytes from the start of Data. A count that does not grow starts
// a new attempt: the pool is retrying the job, or the worker is running its plan again.
func (m *Matrix) SetBytesWritten(bytes int64) {
	defer m.lock()()
	if bytes <= m.bytesWritten {
		m.attempt++
	}
	m.bytesWritten = bytes
	m.changed.broadcast()
}

// Finish makes a matrix ready, once all of Data has been written or the pool can write it. It first saves it, if it is to persist, and
// last gives it its name. It may be called again, and then does only what has failed.
func (m *Matrix) Finish(ctx context.Context) error {
	m.finishMu.Lock()
	defer m.finishMu.Unlock()
	if m.finished {
		return nil
	}
	if err := m.Save(ctx); err != nil {
		return err
	}
	if err := m.markReady(); err != nil {
		return err
	}
	if name := m.retention.Name; name != "" {
		m.Publish()
		if err := m.SetName(ctx, name, m.retention.KeptByName); err != nil {
			return err
		}
		if m.retention.KeptByName {
			defer m.lock()()
			m.endTTL(time.Now())
		}
	}
	m.finished = true
	return nil
}

func (m *Matrix) markReady() error {
	defer m.lock()()
	if m.store.frozen && !m.saved {
		return problem.Stopping()
	}
	m.state, m.bytesWritten = api.Ready, m.PackedBytes()
	m.changed.broadcast()
	return nil
}

// Await waits until the matrix is ready, or ctx ends.
func (m *Matrix) Await(ctx context.Context) error {
	return m.waitUntil(ctx, func() bool { return false })
}

// AwaitWritten has a ready matrix copied to Data if it is still only on a device, and waits for that. The caller must hold a
// reference. Data never changes afterwards.
func (m *Matrix) AwaitWritten(ctx context.Context) error { return m.store.deviceCache.Write(ctx, m.ID) }

// AwaitBytes waits until Data[:end] has been written, or ctx ends. Unless the matrix is ready, those bytes are right only if
// the attempt that it returns goes on to succeed.
func (m *Matrix) AwaitBytes(ctx context.Context, end int64) (attempt Attempt, ready bool, err error) {
	err = m.waitUntil(ctx, func() bool {
		attempt, ready = m.attempt, m.state == api.Ready
		return m.published && end <= m.bytesWritten
	})
	return attempt, ready, err
}

// AwaitAttempt waits until this attempt has written Data[:end] or has succeeded. So an end beyond Data waits for success.
// It returns an error if the job fails, is cancelled or runs again.
func (m *Matrix) AwaitAttempt(ctx context.Context, attempt Attempt, end int64) error {
	var superseded bool
	err := m.waitUntil(ctx, func() bool {
		superseded = m.attempt != attempt
		return superseded || m.published && end <= m.bytesWritten
	})
	if superseded {
		return fmt.Errorf("the job that writes %s runs again", m.ID)
	}
	return err
}

// waitUntil waits until the matrix is ready or done reports true. It calls done with Store.mu held, after each change.
func (m *Matrix) waitUntil(ctx context.Context, done func() bool) error {
	defer m.lock()()
	for !done() && m.state != api.Ready {
		if !m.published {
			return m.store.missingError(m.owner, m.ID)
		}
		if state := m.state; !m.store.wait(ctx, &m.changed) {
			return NotReadyError(m.ID, state)
		}
	}
	return nil
}
