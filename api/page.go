package api

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strconv"
	"time"
)

// Page is one part of a list, the newest first. Next is the cursor of the part after it, or nil.
type Page[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next"`
	// Serials go with Items. Only a replica that is to merge the page with others is sent them.
	Serials []uint64 `json:"serials,omitempty"`
	// Unavailable names the replicas whose items are missing.
	Unavailable []string `json:"unavailable,omitempty"`
}

// Cursor asks for at most Limit items whose serial numbers are under Before.
type Cursor struct {
	Before uint64
	Limit  int
}

// NewPage describes the items that a cursor asks for. It reorders all.
func NewPage[S, T any](all []S, at Cursor, serial func(S) uint64, describe func(S) T) Page[T] {
	all = slices.DeleteFunc(all, func(item S) bool { return serial(item) >= at.Before })
	slices.SortFunc(all, func(a, b S) int { return cmp.Compare(serial(b), serial(a)) })
	page := Page[T]{Items: []T{}}
	for _, item := range all[:min(len(all), at.Limit)] {
		page.Items, page.Serials = append(page.Items, describe(item)), append(page.Serials, serial(item))
	}
	if len(all) > at.Limit {
		page.continues()
	}
	return page
}

func (p *Page[T]) continues() { p.Next = new(strconv.FormatUint(p.Serials[len(p.Serials)-1], 10)) }

// Merge makes one page of those that several replicas gave for one cursor.
func Merge[T any](pages []Page[T], at Cursor) Page[T] {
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
		merged.continues()
	}
	return merged
}

// Serials numbers the items of a list by their time, so that one cursor serves every replica.
type Serials struct{ tag, last uint64 }

// tagBits keep apart the items that two replicas make in the same microsecond.
const tagBits = 10

// NewSerials starts the numbers of the replica with this name.
func NewSerials(node string) Serials {
	return Serials{tag: uint64(crc32.ChecksumIEEE([]byte(node))) % (1 << tagBits)}
}

// Next is higher than any before it, even if the clock has been set back.
func (s *Serials) Next(at time.Time) uint64 {
	s.last = max(s.last+1, uint64(max(0, at.UnixMicro())))
	return s.last<<tagBits | s.tag
}
