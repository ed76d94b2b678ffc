package storage

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/storage/disk"
	"github.com/linalgd/linalgd/internal/storage/names"
)

// Matrix is a stored array, of any dtype and shape. Once its state is ready, its elements never change.
//
// It is published (its id can be found), later deleted (by its owner, its ttl or eviction), and freed when it is both
// unpublished and without references. Accounts hold the references.
type Matrix struct {
	ID string
	array.Packing
	// Data has the packed elements, once AwaitWritten has succeeded. It is nil while a saved matrix is not loaded.
	Data []byte

	store *Store
	owner *tenant.Tenant
	// retention is what it was stored with.
	retention Retention
	created   time.Time
	// serial is its position in listings.
	serial uint64
	// adopted is set if an earlier server, or another replica, made it.
	adopted bool
	// headerErr is set if it was restored from a file whose header cannot be read.
	headerErr error
	// deleted is set with Store.mu held, and may be read without.
	deleted atomic.Bool

	// finishMu is held during Finish, and guards finished.
	finishMu sync.Mutex
	finished bool

	// fileMu is held while its files are read, written or removed, and guards the next five fields.
	fileMu sync.Mutex
	// saved is set once it is on disk. Setting it takes Store.mu too, so either lock is enough to read it.
	saved                        bool
	fileIsTemporary, fileRemoved bool
	// mapping is its file, while mappingRefs downloads read that directly.
	mapping     *disk.Mapping
	mappingRefs int

	// Store.mu guards the rest. memory is the account that owns Data.
	memory           *Account
	state            string
	published, freed bool
	refs             int
	// resident is set while its bytes count against the store's limit: it is in memory, or about to be loaded.
	resident bool
	lifetime
	// binding has its name, if it has one.
	binding names.Binding
	// frozen is set while it is being written out or handed over. handOvers counts its moves between replicas.
	frozen    bool
	handOvers int
	// mayHaveCopy is set once a hand-over has begun, since an interrupted one leaves a copy on both replicas.
	mayHaveCopy bool
	onFree      func()
	// queue is the eviction queue that it is in, or nil.
	queue          *list.List
	queueElement   *list.Element
	evictableSince time.Time
	// bytesWritten is how much of Data, from the start, the current attempt of its job has written.
	bytesWritten int64
	attempt      Attempt
	// upload is nil unless it is sent in parts.
	upload   *upload
	download downloadState
	// changed wakes those who wait for its bytes, its state or a part of its upload.
	changed signal
}

// lock takes Store.mu. Use it as: defer m.lock()().
func (m *Matrix) lock() (unlock func()) {
	m.store.mu.Lock()
	return m.store.mu.Unlock
}

// Publish lets the matrix be found by its id, and keeps it until it is deleted. The caller must hold a reference.
func (m *Matrix) Publish() {
	defer m.lock()()
	if !m.deleted.Load() {
		m.published = true
		m.store.byID[m.ID] = m
	}
}

// IsDeleted reports whether the matrix has been deleted, by its owner, its ttl or eviction.
func (m *Matrix) IsDeleted() bool { return m.deleted.Load() }

// OnFree sets a function to call, without Store.mu, when the matrix is freed. It returns false if that has happened already.
func (m *Matrix) OnFree(call func()) bool {
	defer m.lock()()
	m.onFree = call
	return !m.freed
}

// CheckReady returns not_ready if the matrix is still being uploaded or computed.
func (m *Matrix) CheckReady() error {
	defer m.lock()()
	if m.state == api.Ready {
		return nil
	}
	return NotReadyError(m.ID, m.state)
}

// NotReadyError is the error for a matrix that is still in this state.
func NotReadyError(id, state string) *problem.Problem {
	p := problem.New(problem.NotReady, "the matrix %s is still %s", id, state)
	if state == api.Uploading {
		return p.WithHint("Its description lists the ranges that are missing.")
	}
	return p.WithHint("Wait for its job to end.")
}

// markDeleted is called with Store.mu held.
func (m *Matrix) markDeleted() {
	if m.deleted.Swap(true) {
		return
	}
	m.published = false
	delete(m.store.byID, m.ID)
	delete(m.store.received, m.ID)
	if m.binding.Name != "" {
		m.dropName()
	}
	if m.adopted {
		m.store.removed.add(m, deletedAfterRestart)
	}
	m.changed.broadcast()
}

// release removes a reference. After the last one the ttl starts, or a saved matrix becomes evictable.
func (m *Matrix) release() {
	m.update(func() {
		now := time.Now()
		m.refs--
		m.store.totalRefs--
		m.store.lastRelease = now
		// Writing it out is no use of it.
		if !m.frozen {
			m.usedAt, m.expires = now, now.Add(m.ttl)
		}
		if m.refs == 0 && m.saved && m.memory == nil {
			// It may be resident, but it was never loaded, so no device has a copy to drop.
			m.unload()
		}
		m.applyLifetime(now)
	})
}

// update runs change with Store.mu held, and then frees the matrix if nothing can reach it.
func (m *Matrix) update(change func()) {
	m.store.mu.Lock()
	change()
	m.store.changed.broadcast()
	afterUnlock := m.freeIfUnreachable()
	m.store.mu.Unlock()
	afterUnlock()
}

// freeIfUnreachable is called with Store.mu held. afterUnlock has the callbacks, which take other packages' locks.
func (m *Matrix) freeIfUnreachable() (afterUnlock func()) {
	if m.published || m.refs > 0 || m.freed {
		return func() {}
	}
	m.freed = true
	m.deleted.Store(true)
	m.store.count--
	m.owner.Add(tenant.Matrices, -1)
	m.owner.Add(tenant.Bytes, -m.PackedBytes())
	m.owner.Add(tenant.Stored, -m.PackedBytes())
	if m.timer != nil {
		m.timer.Stop()
	}
	if m.upload != nil {
		m.upload.stallTimer.Stop()
	}
	dropDeviceCopies, onFree, saved := m.unload(), m.onFree, m.saved
	m.onFree = nil
	return func() {
		dropDeviceCopies()
		if saved {
			// The disk package has logged any failure.
			_ = m.removeFiles()
		}
		if onFree != nil {
			onFree()
		}
	}
}

// Describe returns the matrix as the API shows it.
func (m *Matrix) Describe() api.Matrix {
	d := m.describeState()
	// The pool is asked second, since it knows of an unwritten result before that is ready.
	d.Devices = m.store.deviceCache.DevicesCaching(m.ID)
	d.Written = d.State == api.Ready && !m.store.deviceCache.IsUnwritten(m.ID)
	return d
}

func (m *Matrix) describeState() api.Matrix {
	d := api.Matrix{ID: m.ID, Node: m.store.node, DType: m.DType, Shape: m.Shape, Order: m.Order(), Triangle: m.Triangle, Bytes: m.Bytes()}
	defer m.lock()()
	d.State, d.Name, d.Persisted, d.UsedAt = m.state, m.binding.Name, m.persisted, m.usedAt.UTC().Truncate(time.Millisecond)
	if until := m.keptUntil(time.Now()); !until.IsZero() {
		d.ExpiresAt = new(until.UTC().Truncate(time.Millisecond))
	}
	if m.upload != nil {
		d.UploadBytes, d.Missing = new(m.PackedBytes()), [][2]int64{}
		for _, s := range m.upload.missing {
			d.Missing = append(d.Missing, [2]int64{s.offset, s.end() - 1})
		}
	}
	return d
}
