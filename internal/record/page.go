package record

import (
	"cmp"
	"slices"
	"strconv"
)

// Page is one part of a list, the newest first. Next is the cursor of the part after it, or nil.
type Page[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next"`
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
	if len(all) > at.Limit {
		all = all[:at.Limit]
		page.Next = new(strconv.FormatUint(serial(all[at.Limit-1]), 10))
	}
	for _, item := range all {
		page.Items = append(page.Items, describe(item))
	}
	return page
}
