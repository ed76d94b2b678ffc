package array

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// positionsByDefinition counts through every index of the shape, and applies the strides to each.
func positionsByDefinition(s Spec) (positions []int) {
	for number := range s.Len() {
		position := 0
		for axis := len(s.Shape) - 1; axis >= 0; axis-- {
			position += number % s.Shape[axis] * s.Stride(axis)
			number /= s.Shape[axis]
		}
		positions = append(positions, position)
	}
	return positions
}

func TestViewsVisitTheElementsThatTheirStridesName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		shape, broadcast := []int{}, []int{1 + random.IntN(2)}
		for range random.IntN(6) {
			length := random.IntN(4)
			shape, broadcast = append(shape, []int{length, length, 1}[random.IntN(3)]), append(broadcast, length)
		}
		dense := NewSpec(Int16, shape...).WithOrder(random.IntN(2) == 0)
		for _, s := range []Spec{dense, dense.BroadcastTo(broadcast)} {
			want := positionsByDefinition(s)
			first := random.IntN(len(want) + 1)
			if got := slices.Collect(s.Positions(first)); !slices.Equal(got, want[first:]) {
				t.Fatalf("%+v from %d: got %v, want %v", s, first, got, want[first:])
			}
			if got := positionsByDefinition(s.Coalesced()); !slices.Equal(got, want) {
				t.Fatalf("%+v coalesced to %+v", s, s.Coalesced())
			}
			var byMembers []int
			batchAxes := random.IntN(len(s.Shape) + 1)
			for i := range NewSpec(Bool, s.Shape[:batchAxes]...).Len() {
				member := s.Member(batchAxes, i)
				for _, position := range positionsByDefinition(member) {
					byMembers = append(byMembers, member.Offset+position)
				}
			}
			if !slices.Equal(byMembers, want) {
				t.Fatalf("%+v with %d batch axes: got %v, want %v", s, batchAxes, byMembers, want)
			}
		}
	}
}

func TestOrders(t *testing.T) {
	c := NewSpec(Float64, 2, 3)
	fortran := c.WithOrder(true)
	if c.Index(1, 0) != 3 || fortran.Index(1, 0) != 1 || fortran.Index(0, 2) != 4 {
		t.Errorf("[1,0] is at %d in C order, and [1,0] and [0,2] at %d and %d in Fortran's",
			c.Index(1, 0), fortran.Index(1, 0), fortran.Index(0, 2))
	}
	if c.Order() != "C" || fortran.Order() != "F" || fortran.WithOrder(false).Order() != "C" {
		t.Errorf("the orders are %s and %s", c.Order(), fortran.Order())
	}
	if got := NewSpec(Float64, 4, 1, 5, 6).Coalesced().Shape; !slices.Equal(got, []int{120}) {
		t.Errorf("a dense array coalesced to %v", got)
	}
}

func TestBroadcastShapes(t *testing.T) {
	for _, c := range []struct{ a, b, want []int }{
		{[]int{2, 1}, []int{3}, []int{2, 3}},
		{nil, []int{4}, []int{4}},
		{[]int{1}, []int{5, 0}, []int{5, 0}},
		{[]int{2}, []int{3}, nil},
		{[]int{0}, []int{2}, nil},
	} {
		if got, ok := BroadcastShapes(c.a, c.b); !slices.Equal(got, c.want) || ok != (c.want != nil) {
			t.Errorf("%v with %v: got %v, %v", c.a, c.b, got, ok)
		}
	}
}

func TestSizesSaturate(t *testing.T) {
	if huge := NewSpec(Int8, 1<<32, 1<<32); huge.Bytes() != MaxBytes || NewSpec(Int8, 1<<32, 1<<32, 0).Bytes() != 0 {
		t.Errorf("2^64 elements take %d bytes", huge.Bytes())
	}
}
