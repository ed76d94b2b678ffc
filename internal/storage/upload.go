package storage

// An upload fills a matrix from parts: byte ranges that may arrive in any order, at the same time and more than once.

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
	// notifyBytes is how much of a part is written between calls of its OnWritten.
	notifyBytes = 4 << 20
	// maxGaps bounds the separate ranges that an upload may be missing, since its description lists them all.
	maxGaps = 10_000
	// overlapTimeout is how long a part may make no progress while an overlapping one waits. It is then interrupted,
	// since the client has probably lost that connection and sent the part again.
	overlapTimeout = 2 * time.Second
)

// upload is the state of a matrix's upload. Store.mu guards all but deadline.
type upload struct {
	// missing is the byte ranges that have not arrived.
	missing spanSet
	// activeParts never overlap, and write only missing bytes. So none can write to a matrix that is ready.
	activeParts []*activePart
	deadline    stallDeadline
	// stallTimer fires when deadline may have passed. The upload is then too slow, and may be evicted until more bytes arrive.
	stallTimer *time.Timer
}

// Part is bytes [From, To) of an upload.
type Part struct {
	From, To int64
	Body     io.Reader
	// Interrupt makes a blocked read of Body fail. Any goroutine may call it, until Receive returns.
	Interrupt func()
	// OnWritten is called with each range of the matrix's Data as soon as that has been written.
	OnWritten func(from, to int64)
}

// activePart is a part that is being received. Reading from it counts the bytes, and extends the upload's deadline.
type activePart struct {
	Part
	matrix    *Matrix
	bytesRead atomic.Int64
}

func (p *activePart) Read(into []byte) (int, error) {
	if p.matrix.deleted.Load() {
		return 0, io.ErrClosedPipe
	}
	n, err := p.Body.Read(into)
	p.bytesRead.Add(int64(n))
	if n > 0 && p.matrix.upload.deadline.extend(n) {
		p.matrix.checkStalled()
	}
	return n, err
}

// BeginUpload makes the matrix wait for its parts.
func (m *Matrix) BeginUpload(ctx context.Context, rate MinRate) error {
	unlock := m.lock()
	m.state = api.Uploading
	m.upload = &upload{deadline: stallDeadline{MinRate: rate, at: time.Now().Add(rate.StallTimeout)}}
	m.upload.stallTimer = time.AfterFunc(rate.StallTimeout, func() {
		m.checkStalled()
		m.store.arena.evictForWaiters()
	})
	m.upload.missing.add(span{0, m.PackedBytes()})
	unlock()
	return m.finishIfComplete(ctx)
}

func (m *Matrix) finishIfComplete(ctx context.Context) error {
	unlock := m.lock()
	complete := len(m.upload.missing) == 0
	unlock()
	if !complete {
		return nil
	}
	return m.Finish(ctx)
}

// UploadBytes is the length of the matrix's upload. It returns an error if the matrix is not an upload.
func (m *Matrix) UploadBytes() (int64, error) {
	defer m.lock()()
	if m.upload == nil {
		return 0, problem.New(problem.Conflict, "the matrix %s is not an upload, and a stored matrix never changes", m.ID).
			WithHint("Reserve a new one with POST /v1/uploads.")
	}
	return m.PackedBytes(), nil
}

// Receive reads a part, which counts only if all of it arrives. Bytes that the matrix already has are not overwritten. If
// saving the complete matrix fails, sending any part again retries that. The caller must hold a reference.
func (m *Matrix) Receive(ctx context.Context, part Part) error {
	p := &activePart{Part: part, matrix: m}
	missing, err := m.lockRange(ctx, p)
	if err == nil {
		err = m.receiveAndUnlockRange(p, missing)
	}
	if err == nil && !m.deleted.Load() {
		err = m.finishIfComplete(ctx)
	}
	if m.deleted.Load() {
		defer m.lock()()
		return m.store.missingError(m.owner, m.ID)
	}
	return err
}

// lockRange waits until no active part overlaps p, and makes p active. It returns what is missing of p's range.
func (m *Matrix) lockRange(ctx context.Context, p *activePart) ([]span, error) {
	defer m.lock()()
	u := m.upload
	overlaps := func(other *activePart) bool { return other.From < p.To && p.From < other.To }
	for slices.ContainsFunc(u.activeParts, overlaps) {
		other := u.activeParts[slices.IndexFunc(u.activeParts, overlaps)]
		before := other.bytesRead.Load()
		limited, cancel := context.WithTimeout(ctx, overlapTimeout)
		timedOut := !m.store.wait(limited, &m.changed)
		cancel()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if timedOut && other.bytesRead.Load() == before && slices.Contains(u.activeParts, other) {
			other.Interrupt()
		}
	}
	missing := u.missing.intersect(span{p.From, p.To - p.From})
	if len(u.missing) >= maxGaps && len(missing) == 1 && u.missing.wouldSplit(missing[0]) {
		return nil, problem.New(problem.BadRequest, "the upload is missing %d separate ranges, which is the limit", len(u.missing)).
			WithHint("Send larger parts, or send them more nearly in order.")
	}
	u.activeParts = append(u.activeParts, p)
	return missing, nil
}

func (m *Matrix) receiveAndUnlockRange(p *activePart, missing []span) error {
	u, received := m.upload, false
	defer func() {
		defer m.lock()()
		u.activeParts = slices.DeleteFunc(u.activeParts, func(other *activePart) bool { return other == p })
		m.changed.broadcast()
		if received {
			u.missing.remove(span{p.From, p.To - p.From})
		}
		// A complete upload must not be evicted while it is being saved.
		if len(u.missing) == 0 && m.queue == &m.store.stalled {
			m.dequeue()
		}
	}()
	err := p.copyTo(m.Data, missing)
	received = err == nil
	return err
}

// copyTo reads the whole body. It writes the missing spans to data, and discards the bytes between them.
func (p *activePart) copyTo(data []byte, missing []span) error {
	at := p.From
	for _, s := range append(missing, span{p.To, 0}) {
		if _, err := io.CopyN(io.Discard, p, s.offset-at); err != nil {
			return p.explainEOF(err)
		}
		for at = s.offset; at < s.end(); at = min(at+notifyBytes, s.end()) {
			end := min(at+notifyBytes, s.end())
			if _, err := io.ReadFull(p, data[at:end]); err != nil {
				return p.explainEOF(err)
			}
			p.OnWritten(at, end)
		}
	}
	_, err := io.ReadFull(p, make([]byte, 1))
	if err == nil {
		return problem.New(problem.BadRequest, "the body is longer than its range of %d bytes", p.To-p.From)
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (p *activePart) explainEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return problem.New(problem.BadRequest, "the body has %d bytes, but its range has %d", p.bytesRead.Load(), p.To-p.From)
	}
	return err
}
