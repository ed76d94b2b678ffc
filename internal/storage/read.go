package storage

import (
	"context"
	"slices"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage/disk"
)

// mapped is a matrix's file while downloads are reading it in place. The lock of the file guards it.
type mapped struct {
	mapping *disk.Mapping
	readers int
}

// Read calls read with the memory of the matrix's elements, which counts as a use. A persisted matrix for which there is no room is
// read from its file, so its owner can download it whatever others hold. If that file fails, read is cut short and Read fails.
func (m *Matrix) Read(read func(data []byte)) error {
	err := m.readFromMemory(read)
	if err == nil || !slices.Contains([]problem.Code{problem.Cancelled, problem.Busy, problem.TooLarge}, problem.From(err).Code) {
		return err
	}
	return m.readFromFile(read)
}

// readFromMemory does not wait for room, and gives cancelled where it would have to.
func (m *Matrix) readFromMemory(read func(data []byte)) error {
	holder := m.store.arena.NewAccount(m.owner)
	defer holder.Release()
	noWait, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := m.store.Use(holder, m.ID); err != nil {
		return err
	}
	var err error
	if m.isSaved() {
		if err = m.store.Hold(noWait, holder, m); err == nil {
			err = m.Load(noWait)
		}
	}
	if err == nil {
		read(m.Data)
	}
	return err
}

func (m *Matrix) isSaved() bool {
	defer m.lock()()
	return m.saved
}

func (m *Matrix) readFromFile(read func(data []byte)) error {
	holder := m.store.arena.NewAccount(m.owner)
	defer holder.Release()
	if _, err := m.store.Use(holder, m.ID); err != nil {
		return err
	}
	mapping, err := m.mapFile()
	if err != nil {
		return err
	}
	defer m.unmapFile()
	return mapping.Read(read)
}

// mapFile shares one mapping among the ranges of a download, so that its checksum is tested once.
func (m *Matrix) mapFile() (_ *disk.Mapping, err error) {
	m.file.Lock()
	defer m.file.Unlock()
	if m.removed {
		return nil, m.store.unknown(m.ID)
	}
	if m.readers == 0 {
		if m.mapping, err = m.store.disk.Map(m.entry()); err != nil {
			return nil, err
		}
	}
	m.readers++
	return m.mapping, nil
}

func (m *Matrix) unmapFile() {
	m.file.Lock()
	defer m.file.Unlock()
	if m.readers--; m.readers == 0 {
		m.mapping.Close()
		m.mapping = nil
	}
}
