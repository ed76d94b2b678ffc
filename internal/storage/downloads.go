package storage

// A server that is stopping waits for clients to download their results. This file tracks which downloads are pending.

import (
	"time"

	"github.com/linalgd/linalgd/api"
)

// downloadState is how much of a matrix its client has downloaded. Store.mu guards it.
type downloadState struct {
	// expectedSince is when the job that made the matrix ended, and lastSent is when a download last ended.
	expectedSince, lastSent time.Time
	// unsent is the byte ranges that have not been downloaded yet. etag names the encoding of the matrix that they refer to.
	unsent spanSet
	etag   string
}

// ExpectDownload notes that the matrix is the result of a job that has just ended. A persisted one survives a stop, so the
// server need not wait for it.
func (m *Matrix) ExpectDownload() {
	defer m.lock()()
	if !m.persisted {
		m.download.expectedSince = time.Now()
	}
}

// RecordDownload notes that a client has received bytes [from, to) of the matrix, encoded as a file with this ETag and length.
func (m *Matrix) RecordDownload(etag string, from, to, length int64) {
	defer m.lock()()
	d := &m.download
	if d.etag != etag || len(d.unsent) == 0 {
		d.etag, d.unsent = etag, spanSet{{0, length}}
	}
	// A range that would make too many gaps is ignored. At worst, the server then waits longer to stop.
	if sent := (span{from, to - from}); len(d.unsent) < maxGaps || !d.unsent.wouldSplit(sent) {
		d.unsent.remove(sent)
	}
	d.lastSent = time.Now()
}

// PendingDownloads counts the results whose download has not begun or is incomplete. It ignores those with no activity since
// the given time. A result with a soft ttl is a client's handle, and most of those are only ever used as operands. So until its
// download begins, it is counted as possible and not as expected.
func (s *Store) PendingDownloads(since time.Time) (expected, possible int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.byID {
		d := &m.download
		notBegun := d.lastSent.IsZero() && d.expectedSince.After(since)
		incomplete := len(d.unsent) > 0 && d.lastSent.After(since)
		if notBegun && m.softTTL {
			possible++
		} else if notBegun || incomplete {
			expected++
		}
	}
	return expected, possible
}

// UploadsInProgress counts the uploads in parts that are unfinished, and have not stalled.
func (s *Store) UploadsInProgress() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.byID {
		if m.state == api.Uploading && m.queue != &s.stalled {
			count++
		}
	}
	return count
}
