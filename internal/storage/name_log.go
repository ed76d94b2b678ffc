package storage

// This file keeps the table of names in --data-dir. Without it, a restarted server would forget that a name had moved or been deleted,
// and would believe an earlier matrix's file that still has the name.

import "sync"

// nameLog is the state of the log of changes on disk.
type nameLog struct {
	mu sync.Mutex
	// cursor stands for the table as far as it has been written.
	cursor string
	// room is how many more changes may be appended before the log is replaced with the table, which bounds its size.
	room int
}

// saveNames brings the log up to date. The disk package logs any failure, and the next call tries again.
func (s *Store) saveNames() {
	const minRoom = 1000
	if s.disk == nil {
		return
	}
	log := &s.nameLog
	log.mu.Lock()
	defer log.mu.Unlock()
	write := s.disk.AppendNames
	if log.room <= 0 {
		write, log.cursor = s.disk.ReplaceNames, ""
	}
	changes, next := s.NamesSince(log.cursor)
	switch {
	case len(changes) == 0:
		return
	case write(changes) != nil:
		log.room = 0
	case log.cursor == "":
		log.room = len(changes) + minRoom
	default:
		log.room -= len(changes)
	}
	log.cursor = next
}
