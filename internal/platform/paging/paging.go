// Package paging cuts lists of jobs and matrices into pages, the newest first. Each item has a serial number that comes from
// its time of creation, and a cursor is the serial number at which the last page ended. So the same cursor works on every
// replica, and their pages can be merged.
package paging

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"github.com/linalgd/linalgd/api"
)

// Cursor asks for up to Limit items whose serial numbers are less than Before.
type Cursor struct {
	Before uint64
	Limit  int
}

// NewPage describes the items that a cursor asks for. It overwrites all.
func NewPage[S, T any](all []S, at Cursor, serial func(S) uint64, describe func(S) T) api.Page[T] {
	all = slices.DeleteFunc(all, func(item S) bool { return serial(item) >= at.Before })
	slices.SortFunc(all, func(a, b S) int { return cmp.Compare(serial(b), serial(a)) })
	page := api.Page[T]{Items: []T{}}
	for _, item := range all[:min(len(all), at.Limit)] {
		page.Items = append(page.Items, describe(item))
		page.Serials = append(page.Serials, serial(item))
	}
	if len(all) > at.Limit {
		page.Next = nextCursor(page.Serials)
	}
	return page
}

func nextCursor(serials []uint64) *string {
	return new(strconv.FormatUint(serials[len(serials)-1], 10))
}

// Merge combines the pages that several replicas gave for the same cursor.
func Merge[T any](pages []api.Page[T], at Cursor) api.Page[T] {
	type entry struct {
		item   T
		serial uint64
	}
	var all []entry
	var more bool
	for _, page := range pages {
		for i := range min(len(page.Items), len(page.Serials)) {
			all = append(all, entry{page.Items[i], page.Serials[i]})
		}
		more = more || page.Next != nil
	}
	merged := NewPage(all, at, func(e entry) uint64 { return e.serial }, func(e entry) T { return e.item })
	if more && len(merged.Items) > 0 {
		merged.Next = nextCursor(merged.Serials)
	}
	return merged
}

// Serials issues serial numbers. The high bits are the time in microseconds. The low nodeBits are a hash of the replica's
// name, so that items which two replicas create in the same microsecond have different numbers.
type Serials struct{ nodeHash, lastMicros uint64 }

const nodeBits = 10

// NewSerials starts the serial numbers of the replica with this name.
func NewSerials(node string) Serials {
	return Serials{nodeHash: uint64(crc32.ChecksumIEEE([]byte(node))) % (1 << nodeBits)}
}

// Next returns a number that is higher than all earlier ones, even if the clock has been set back.
func (s *Serials) Next(at time.Time) uint64 {
	s.lastMicros = max(s.lastMicros+1, uint64(max(0, at.UnixMicro())))
	return s.lastMicros<<nodeBits | s.nodeHash
}
