package storage

import "time"

// delivery is what a server that is stopping knows of whether a client is still to download a matrix.
type delivery struct {
	// expected is when a job made the matrix for a client to download, and lastSent when a download last ended.
	expected, lastSent time.Time
	// unsent is what a download in ranges has left of the file with this tag.
	unsent spanSet
	tag    string
}

// ExpectDownload says that the matrix is the result of a job that has just ended. One that is persisted is safe without a download.
func (m *Matrix) ExpectDownload() {
	defer m.lock()()
	if !m.keep.Persist {
		m.delivery.expected = time.Now()
	}
}

// Sent says that a download has ended, having sent this range of the matrix as a file with this tag and length.
func (m *Matrix) Sent(tag string, from, to, total int64) {
	defer m.lock()()
	d := &m.delivery
	if d.tag != tag || len(d.unsent) == 0 {
		d.tag, d.unsent = tag, spanSet{{0, total}}
	}
	// Past the bound a range is not recorded, so the download only seems unfinished.
	if sent := (span{from, to - from}); len(d.unsent) < mostGaps || !d.unsent.wouldSplit(sent) {
		d.unsent.remove(sent)
	}
	d.lastSent = time.Now()
}

// Undelivered counts the results made since a time that nobody has downloaded, and the downloads since then that have ranges left.
func (s *Store) Undelivered(since time.Time) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.byID {
		if d := &m.delivery; d.lastSent.IsZero() && d.expected.After(since) || len(d.unsent) > 0 && d.lastSent.After(since) {
			count++
		}
	}
	return count
}
