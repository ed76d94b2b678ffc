// Package all lists the operations that the service offers.
package all

import (
	"slices"

	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/kernels/add"
	"github.com/linalgd/linalgd/kernels/concat"
	"github.com/linalgd/linalgd/kernels/eig"
	"github.com/linalgd/linalgd/kernels/eigh"
	"github.com/linalgd/linalgd/kernels/elementwise"
	"github.com/linalgd/linalgd/kernels/gemm"
	"github.com/linalgd/linalgd/kernels/getrf"
	"github.com/linalgd/linalgd/kernels/indexing"
	"github.com/linalgd/linalgd/kernels/lstsq"
	"github.com/linalgd/linalgd/kernels/potrf"
	"github.com/linalgd/linalgd/kernels/qr"
	"github.com/linalgd/linalgd/kernels/random"
	"github.com/linalgd/linalgd/kernels/sorting"
	"github.com/linalgd/linalgd/kernels/svd"
	"github.com/linalgd/linalgd/kernels/trsm"
	"github.com/linalgd/linalgd/kernels/trtri"
	"github.com/linalgd/linalgd/kernels/view"
)

// Ops returns every operation.
func Ops() op.Set {
	return slices.Concat(
		gemm.Ops(),
		add.Ops(),
		potrf.Ops(),
		getrf.Ops(),
		trsm.Ops(),
		trtri.Ops(),
		qr.Ops(),
		lstsq.Ops(),
		eigh.Ops(),
		svd.Ops(),
		eig.Ops(),
		view.Ops(),
		elementwise.Ops(),
		indexing.Ops(),
		concat.Ops(),
		sorting.Ops(),
		random.Ops(),
	)
}
