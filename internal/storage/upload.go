package storage

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

const (
	// arrivalBytes is how much of a part is written between calls of Part.Arrived.
	arrivalBytes = 4 << 20
	// mostGaps bounds the ranges that an upload is missing, all of which its description lists.
	mostGaps = 10_000
	// rivalPatience is how long a part may stand still while a repeat of it is waiting.
	rivalPatience = 2 * time.Second
)

type upload struct {
	missing spanSet
	// writers are the parts being received. Each has its range to itself, so none can write to a matrix that is ready.
	writers  []*writer
	deadline deadline
	// review runs reviewPace when the deadline may have passed.
	review *time.Timer
}

// Part is a range of an upload.
type Part struct {
	From, To int64
	Body     io.Reader
	// Interrupt makes a blocked read of Body fail. Any goroutine may call it, until Receive returns.
	Interrupt func()
	// Arrived is told of each stretch of the upload that has been written.
	Arrived func(from, to int64)
}

type writer struct {
	Part
	into *Matrix
	read atomic.Int64
}

func (w *writer) Read(p []byte) (int, error) {
	if w.into.gone.Load() {
		return 0, io.ErrClosedPipe
	}
	n, err := w.Body.Read(p)
	if w.read.Add(int64(n)); n > 0 && w.into.upload.deadline.extend(n) {
		w.into.reviewPace()
	}
	return n, err
}

// BeginUpload makes the matrix wait for its bytes.
func (m *Matrix) BeginUpload(pace MinRate) error {
	unlock := m.lock()
	m.state, m.upload = api.Uploading, &upload{deadline: deadline{MinRate: pace, at: time.Now().Add(pace.Slack)}}
	m.upload.review = time.AfterFunc(pace.Slack, func() {
		m.reviewPace()
		m.store.arena.evictForWaiters()
	})
	m.upload.missing.add(span{0, m.PackedBytes()})
	unlock()
	return m.finishIfWhole()
}

func (m *Matrix) finishIfWhole() error {
	unlock := m.lock()
	whole := len(m.upload.missing) == 0
	unlock()
	if !whole {
		return nil
	}
	return m.Finish()
}

// UploadBytes is the length of the matrix's upload. It refuses a matrix that came to be in another way.
func (m *Matrix) UploadBytes() (int64, error) {
	defer m.lock()()
	if m.upload == nil {
		return 0, problem.New(problem.Conflict, "the matrix %s is not an upload, and a stored matrix never changes", m.ID).
			WithHint("Reserve a new one with POST /v1/uploads.")
	}
	return m.PackedBytes(), nil
}

// Receive takes a part, which counts only if all of it comes. Bytes that have been received before are left as they
// are, so after a failure to save the matrix any part tries again. The caller must hold the matrix.
func (m *Matrix) Receive(ctx context.Context, part Part) error {
	err := m.receive(ctx, part)
	if err == nil && !m.gone.Load() {
		err = m.finishIfWhole()
	}
	if m.gone.Load() {
		defer m.lock()()
		return m.store.missing(m.owner, m.ID)
	}
	return err
}

func (m *Matrix) receive(ctx context.Context, part Part) error {
	w := &writer{Part: part, into: m}
	wanted, err := m.lockRange(ctx, w)
	if err != nil {
		return err
	}
	u, whole := m.upload, false
	defer func() {
		defer m.lock()()
		u.writers = slices.DeleteFunc(u.writers, func(other *writer) bool { return other == w })
		if m.announce(); whole {
			u.missing.remove(span{part.From, part.To - part.From})
		}
		// An upload that is whole cannot lapse, so none does while it is being saved.
		if len(u.missing) == 0 && m.queue == &m.store.stalled {
			m.dequeue()
		}
	}()
	err = m.write(w, wanted)
	whole = err == nil
	return err
}

// lockRange waits until no other part overlaps this one, and returns what is missing of its range.
func (m *Matrix) lockRange(ctx context.Context, w *writer) ([]span, error) {
	var stalled *writer
	for {
		unlock := m.lock()
		u, changed := m.upload, m.changed
		i := slices.IndexFunc(u.writers, func(other *writer) bool { return other.From < w.To && w.From < other.To })
		if i < 0 {
			defer unlock()
			wanted := u.missing.intersect(span{w.From, w.To - w.From})
			if len(u.missing) >= mostGaps && len(wanted) == 1 && u.missing.wouldSplit(wanted[0]) {
				return nil, problem.New(problem.BadRequest, "the upload is missing %d separate ranges, which is the limit", len(u.missing)).
					WithHint("Send larger parts, or send them more nearly in order.")
			}
			u.writers = append(u.writers, w)
			return wanted, nil
		}
		rival := u.writers[i]
		if rival == stalled {
			rival.Interrupt()
		}
		unlock()

		before := rival.read.Load()
		select {
		case <-changed:
			stalled = nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(rivalPatience):
			if stalled = nil; rival.read.Load() == before {
				stalled = rival
			}
		}
	}
}

func (m *Matrix) write(w *writer, wanted []span) error {
	at := w.From
	for _, s := range append(wanted, span{w.To, 0}) {
		if _, err := io.CopyN(io.Discard, w, s.offset-at); err != nil {
			return w.short(err)
		}
		for at = s.offset; at < s.end(); at = min(at+arrivalBytes, s.end()) {
			end := min(at+arrivalBytes, s.end())
			if _, err := io.ReadFull(w, m.Data[at:end]); err != nil {
				return w.short(err)
			}
			w.Arrived(at, end)
		}
	}
	if _, err := io.ReadFull(w, make([]byte, 1)); !errors.Is(err, io.EOF) {
		if err == nil {
			return problem.New(problem.BadRequest, "the body is longer than its range of %d bytes", w.To-w.From)
		}
		return err
	}
	return nil
}

func (w *writer) short(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return problem.New(problem.BadRequest, "the body has %d bytes, but its range has %d", w.read.Load(), w.To-w.From)
	}
	return err
}
