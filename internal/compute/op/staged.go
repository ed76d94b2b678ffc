package op

import (
	"github.com/linalgd/linalgd/internal/array"
)

// Staged is the path for a factorization or a solve that no device can hold. Its matrices stay in host memory, as a Tiled product's do,
// and the manual calls both streamed. It is a list of stages, which the pool runs in turn, each as a task of its own.
//
// A stage, or any share of one, may be interrupted at any point and run again. Stages pass nothing on but what they leave in the outputs
// and in TiledExec.HostWorkspace. Only the last sets Scalars.
type Staged struct {
	// MinBytes is the least device memory with which it can run, and MaxBytes the most that it has any use for.
	MinBytes, MaxBytes int64
	// HostBytes is the size of the host workspace, which starts with undefined contents.
	HostBytes int64
	// Stages holds no more than budget, Emulation's memory included. Every stage of a job has the same arguments.
	Stages func(budget int64, emulation Emulation) []Stage
}

// Stage is one stage of a Staged operation.
type Stage struct {
	// Flops counts real operations, Bytes the copies to the device, and Tiles the pieces that those are made in. They are estimates.
	Flops float64
	Bytes int64
	Tiles int
	// BytesOnFailure is what it may copy besides, to find the right error.
	BytesOnFailure int64
	// Shares, if set, is how many of the devices that are available can share the stage.
	Shares func(available int) int
	// Run does x.Partition of the stage, and waits for it.
	Run func(x *TiledExec) error
}

// Staged is the step's staged path, or nil if it has none. That is only for one matrix, whose failure fails the job.
func (s *Step) Staged() *Staged {
	if s.Op.Staged == nil || s.resident != nil || s.copiesResults() || s.readsInterleaved() {
		return nil
	}
	return s.Op.Staged(s.Args)
}

// Stages lists the stages of the staged path.
func (s *Step) Stages(budget int64, granted Emulation) []Stage {
	return s.Staged().Stages(budget, s.emulationFrom(granted))
}

// RunStage is Run for one share of one stage, with operands and outputs that stay in host memory.
func (s *Step) RunStage(env Environment, inputs map[string]Input, outputs map[string]array.Array) (Report, Transfers, error) {
	r, stages := s.newRun(env, inputs, outputs), s.Stages(env.Budget, env.Emulation)
	var transfers Transfers
	x := &TiledExec{Exec: r.newExec(0), Transfers: &transfers, Partition: env.Partition, HostWorkspace: env.HostWorkspace}
	if s.Args.Verifies() {
		// A stage with nothing to check does not make the job an unchecked one.
		x.RecordResidual(0)
	}
	if err := r.runTiles(x, stages[env.Stage].Run); err != nil {
		return r.Report, transfers, err
	}
	for _, out := range s.Outputs {
		if out.scalar != nil && env.Stage == len(stages)-1 {
			x.HostOutput(out.Name).Set(0, out.scalar.value(x.Scalars))
		}
	}
	report, err := r.finish()
	return report, transfers, err
}

// Resume runs work that overwrites the partial result which it starts from. If its check then asks for a second run, which could not be
// the same, Resume forgets the check and returns false. The caller must do the work again from the operands. That is then compared with
// the second run, which does not resume, so this attempt must leave no trace, not even in the seed.
func (x *TiledExec) Resume(work func() error) (isKept bool, err error) {
	before, report, seed := *x.Exec, x.run.Report, *x.seed
	if err = work(); err != nil || !x.run.Checks.NeedsRerun {
		return true, err
	}
	x.warnings, x.residual, x.unchecked = before.warnings, before.residual, before.unchecked
	x.run.Report, *x.seed = report, seed
	return false, nil
}
