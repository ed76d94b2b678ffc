package storage

import (
	"cmp"
	"math"
	"slices"
)

// span is a range of bytes, of the arena (the shared host memory) or of one matrix.
type span struct{ offset, size int64 }

func (s span) end() int64 { return s.offset + s.size }

func (s span) overlaps(other span) bool {
	return max(s.offset, other.offset) < min(s.end(), other.end())
}

// spanSet is a set of bytes, kept as sorted spans with neighbours merged. It holds the free memory of the arena, or what is
// still missing of an upload. Its spans are called holes in both cases.
type spanSet []span

// allocate takes a span for each size of a request, or takes none. A large one comes from the lowest hole that fits, so that
// pages which are already resident and pinned are used again. One no larger than small comes from the highest, which keeps it
// from splitting the holes that large ones need.
func (set *spanSet) allocate(request *allocRequest, small int64) bool {
	for _, size := range request.sizes {
		s, found := set.take(size, size <= small)
		if !found {
			for _, taken := range request.spans {
				set.add(taken)
			}
			request.spans = nil
			return false
		}
		request.spans = append(request.spans, s)
	}
	return true
}

// take removes size bytes from the start of the first hole that is large enough, or with fromEnd from the end of the last one.
func (set *spanSet) take(size int64, fromEnd bool) (taken span, found bool) {
	if size == 0 {
		return span{}, true
	}
	holes := *set
	for i := range holes {
		if fromEnd {
			i = len(holes) - 1 - i
		}
		hole := holes[i]
		switch {
		case hole.size < size:
			continue
		case hole.size == size:
			taken, *set = hole, slices.Delete(holes, i, i+1)
		case fromEnd:
			taken, holes[i] = span{hole.end() - size, size}, span{hole.offset, hole.size - size}
		default:
			taken, holes[i] = span{hole.offset, size}, span{hole.offset + size, hole.size - size}
		}
		return taken, true
	}
	return span{}, false
}

// add puts in a span that overlaps no hole.
func (set *spanSet) add(s span) {
	if s.size == 0 {
		return
	}
	from, _ := slices.BinarySearchFunc(*set, s.offset, func(hole span, offset int64) int { return cmp.Compare(hole.offset, offset) })
	to := from
	if to < len(*set) && (*set)[to].offset == s.end() {
		s.size += (*set)[to].size
		to++
	}
	if from > 0 && (*set)[from-1].end() == s.offset {
		from--
		s = span{(*set)[from].offset, (*set)[from].size + s.size}
	}
	*set = slices.Replace(*set, from, to, s)
}

// intersect lists the parts of the holes that lie in s.
func (set *spanSet) intersect(s span) (parts []span) {
	for _, hole := range *set {
		if from, to := max(hole.offset, s.offset), min(hole.end(), s.end()); from < to {
			parts = append(parts, span{from, to - from})
		}
	}
	return parts
}

// wouldSplit reports whether removing s would leave two holes where there is one.
func (set *spanSet) wouldSplit(s span) bool {
	return slices.ContainsFunc(*set, func(hole span) bool { return hole.offset < s.offset && s.end() < hole.end() })
}

// remove takes the bytes of s out of the set.
func (set *spanSet) remove(s span) {
	*set = append(set.intersect(span{0, s.offset}), set.intersect(span{s.end(), math.MaxInt64 - s.end()})...)
}
