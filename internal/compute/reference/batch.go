package reference

import (
	"maps"

	"github.com/linalgd/linalgd/internal/array"
)

// Stack makes a batch of arrays that have one shape and dtype.
func Stack(fortran bool, members ...array.Array) array.Array {
	first := members[0]
	batch := array.NewArray(array.Spec{DType: first.DType, Shape: append([]int{len(members)}, first.Shape...)}.WithOrder(fortran))
	rows, cols := first.Dims()
	for i, m := range members {
		member := batch.Member(1, i)
		for row := range rows {
			for col := range cols {
				member.Set(member.Index(row, col), m.At(m.Index(row, col)))
			}
		}
	}
	return batch
}

// StackTrials makes one call from trials that differ only in their random operands. The call has no operands if they cannot
// be stacked: if one is empty, or is a vector that would be taken for a matrix once it had a batch axis.
func StackTrials(trials []*Trial, fortran bool) Call {
	batch := Call{Operands: map[string]array.Array{}, Params: maps.Clone(trials[0].Call.Params)}
	for name, first := range trials[0].Call.Operands {
		if len(first.Shape) < 2 && name != "piv" && name != "c" || first.Len() == 0 {
			return Call{}
		}
		var members []array.Array
		for _, trial := range trials {
			members = append(members, trial.Call.Operands[name])
		}
		batch.Operands[name] = Stack(fortran, members...)
	}
	return batch
}
