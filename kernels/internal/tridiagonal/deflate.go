package tridiagonal

// Deflation takes out of diag(d) + z·zᵀ the eigenpairs that are known already, as LAPACK's laed2 does. If z[i] is tiny, d[i] is an
// eigenvalue. If d[i] and d[j] are nearly equal, a rotation makes z[i] zero. What is left has distinct poles, as a secular equation needs.

import (
	"cmp"
	"math"
	"slices"
)

// deflated is Gᵀ·(diag(d) + z·zᵀ)·G with its rows and columns reordered, where G is the product of the rotations.
type deflated struct {
	// size is the order of the secular equation, which comes first.
	size int
	// values has that equation's poles, and then the eigenvalues that were taken out. Each part ascends.
	values, weights []float64
	// rows is where each entry was in d.
	rows      []int
	rotations []rotation
}

// rotation is one of device.Rotations.
type rotation struct {
	i, j int
	c, s float64
}

// deflate overwrites d, each half of which ascends, and z.
func deflate(d, z []float64) deflated {
	// LAPACK has 4 times this tolerance, since deflating more shrinks its products. Ours always have the full size.
	const eps = 0x1p-52
	squaredNorm, largest := 0.0, eps
	for i, v := range z {
		if squaredNorm += v * v; v != 0 {
			largest = max(largest, math.Abs(d[i]))
		}
	}
	norm, tolerance := math.Sqrt(squaredNorm), eps*max(largest, squaredNorm)

	var p deflated
	kept, removed := make([]int, 0, len(d)), []int(nil)
	for _, j := range ascending(d, len(d)/2) {
		if norm*math.Abs(z[j]) <= tolerance {
			removed = append(removed, j)
			continue
		}
		if last := len(kept) - 1; last >= 0 {
			i := kept[last]
			// The rotation that makes z[i] zero leaves gap·c·s off the diagonal.
			if gap, square := d[j]-d[i], z[i]*z[i]+z[j]*z[j]; math.Abs(gap*z[i]*z[j]) <= tolerance*square {
				length := math.Sqrt(square)
				c, s := z[j]/length, -z[i]/length
				d[i], d[j] = d[i]+gap*s*s, max(d[i], d[j]-gap*s*s)
				z[i], z[j] = 0, length
				p.rotations, kept, removed = append(p.rotations, rotation{i, j, c, s}), kept[:last], append(removed, i)
			}
		}
		kept = append(kept, j)
	}
	slices.SortFunc(removed, func(i, j int) int { return cmp.Compare(d[i], d[j]) })
	p.size, p.rows = len(kept), append(kept, removed...)
	p.values, p.weights = make([]float64, len(d)), make([]float64, len(d))
	for k, i := range p.rows {
		p.values[k], p.weights[k] = d[i], z[i]
	}
	return p
}

// ascending gives the indices that sort values, which ascend up to split and again from there.
func ascending(values []float64, split int) []int {
	order, i, j := make([]int, len(values)), 0, split
	for k := range order {
		if j == len(values) || i < split && values[i] <= values[j] {
			order[k], i = i, i+1
		} else {
			order[k], j = j, j+1
		}
	}
	return order
}
