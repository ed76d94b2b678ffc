package storage

import (
	"context"
	"slices"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage/disk"
)

// Read calls read with the matrix's packed elements, and restarts its ttl. A saved matrix that does not fit in host
// memory now is read straight from its file, so its owner can always download it. If the file fails meanwhile, read is
// aborted and Read returns the error. read must call Await and AwaitWritten before it relies on data.
func (m *Matrix) Read(read func(data []byte)) error {
	err := m.readFromMemory(read)
	doesNotFit := []problem.Code{problem.Cancelled, problem.Busy, problem.TooLarge}
	if err != nil && slices.Contains(doesNotFit, problem.From(err).Code) {
		return m.readFromFile(read)
	}
	return err
}

// readFromMemory loads the matrix if it is only on disk. It never waits for memory, but fails with Cancelled instead.
func (m *Matrix) readFromMemory(read func(data []byte)) error {
	ac := m.store.arena.NewAccount(m.owner)
	defer ac.Release()
	if _, err := m.store.Acquire(ac, m.ID); err != nil {
		return err
	}
	if m.isSaved() {
		noWait, cancel := context.WithCancel(context.Background())
		cancel()
		if err := m.store.AcquireResident(noWait, ac, m); err != nil {
			return err
		}
		if err := m.Load(noWait); err != nil {
			return err
		}
	}
	read(m.Data)
	return nil
}

func (m *Matrix) isSaved() bool {
	defer m.lock()()
	return m.saved
}

func (m *Matrix) readFromFile(read func(data []byte)) error {
	ac := m.store.arena.NewAccount(m.owner)
	defer ac.Release()
	if _, err := m.store.Acquire(ac, m.ID); err != nil {
		return err
	}
	mapping, err := m.mapFile()
	if err != nil {
		return err
	}
	defer m.unmapFile()
	return mapping.Read(read)
}

// mapFile shares one mapping among concurrent readers, so that a download in ranges verifies the file's checksum once.
func (m *Matrix) mapFile() (_ *disk.Mapping, err error) {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	if m.fileRemoved {
		return nil, m.missingError()
	}
	if m.mappingRefs == 0 {
		if m.mapping, err = m.store.disk.Map(m.diskEntry()); err != nil {
			return nil, err
		}
	}
	m.mappingRefs++
	return m.mapping, nil
}

func (m *Matrix) unmapFile() {
	m.fileMu.Lock()
	defer m.fileMu.Unlock()
	m.mappingRefs--
	if m.mappingRefs == 0 {
		m.mapping.Close()
		m.mapping = nil
	}
}
