package storage

import (
	"cmp"
	"math"
	"slices"
)

// span is a range of the arena.
type span struct{ offset, size int64 }

func (s span) end() int64 { return s.offset + s.size }

func (s span) overlaps(other span) bool {
	return max(s.offset, other.offset) < min(s.end(), other.end())
}

// spanSet is free ranges of the arena, or missing ones of an upload, in order, with neighbours merged.
type spanSet []span

// allocate finds spans for all of a claim or for none. Those no larger than small come from the far end.
func (h *spanSet) allocate(c *allocRequest, small int64) bool {
	for _, size := range c.sizes {
		s, found := span{}, true
		if size > small {
			s, found = h.allocateLow(size)
		} else if size > 0 {
			s, found = h.allocateHigh(size)
		}
		if !found {
			for _, taken := range c.spans {
				h.add(taken)
			}
			c.spans = nil
			return false
		}
		c.spans = append(c.spans, s)
	}
	return true
}

// allocateLow takes from the lowest hole that fits, so that the same pages, touched and pinned already, serve again.
func (h *spanSet) allocateLow(size int64) (span, bool) {
	for i, hole := range *h {
		if hole.size >= size {
			h.replace(i, span{hole.offset + size, hole.size - size})
			return span{hole.offset, size}, true
		}
	}
	return span{}, false
}

// allocateHigh takes from the far end, which keeps small extents from splitting the holes that large ones need.
func (h *spanSet) allocateHigh(size int64) (span, bool) {
	for i, hole := range slices.Backward(*h) {
		if hole.size >= size {
			h.replace(i, span{hole.offset, hole.size - size})
			return span{hole.end() - size, size}, true
		}
	}
	return span{}, false
}

func (h *spanSet) replace(i int, rest span) {
	if rest.size == 0 {
		*h = slices.Delete(*h, i, i+1)
	} else {
		(*h)[i] = rest
	}
}

func (h *spanSet) add(s span) {
	if s.size == 0 {
		return
	}
	from, _ := slices.BinarySearchFunc(*h, s.offset, func(hole span, offset int64) int { return cmp.Compare(hole.offset, offset) })
	to := from
	if to < len(*h) && (*h)[to].offset == s.end() {
		s.size += (*h)[to].size
		to++
	}
	if from > 0 && (*h)[from-1].end() == s.offset {
		from--
		s = span{(*h)[from].offset, (*h)[from].size + s.size}
	}
	*h = slices.Replace(*h, from, to, s)
}

// intersect lists the parts of the holes that lie in s.
func (h *spanSet) intersect(s span) (parts []span) {
	for _, hole := range *h {
		if from, to := max(hole.offset, s.offset), min(hole.end(), s.end()); from < to {
			parts = append(parts, span{from, to - from})
		}
	}
	return parts
}

// wouldSplit reports whether removing s would leave two holes where there is one.
func (h *spanSet) wouldSplit(s span) bool {
	return slices.ContainsFunc(*h, func(hole span) bool { return hole.offset < s.offset && s.end() < hole.end() })
}

// remove leaves no hole in s.
func (h *spanSet) remove(s span) {
	*h = append(h.intersect(span{0, s.offset}), h.intersect(span{s.end(), math.MaxInt64 - s.end()})...)
}
