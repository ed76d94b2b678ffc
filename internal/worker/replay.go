package worker

// A replay runs jobs again to recover results that were never copied to host memory. The pool has chosen the jobs, and has
// worked out when each intermediate result can be freed.

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/worker/protocol"
)

// replay runs the jobs in order, and reports each that succeeds. They have a cache of their own, so they leave nothing on the device.
func (w *worker) replay(j job, stream device.Stream) (err error) {
	copies := newCache(w.shared, w.report)
	free := func(ids []string) error {
		stream.Begin(context.Background(), device.NormalPriority)
		for _, id := range ids {
			if buffer := copies.buffer(id); buffer != nil {
				stream.Free(buffer)
			}
			delete(copies.copies, id)
		}
		return stream.Sync()
	}
	defer func() { err = cmp.Or(err, free(slices.Collect(maps.Keys(copies.copies)))) }()

	for _, replayed := range j.Replay {
		if err := w.replayJob(j.ctx, replayed, plan.Environment{Stream: stream, Cache: copies, Exclusive: j.Exclusive}); err != nil {
			return err
		}
		if err := free(replayed.Free); err != nil {
			return err
		}
		w.conn.Send(protocol.FromWorker{Replayed: &protocol.Replayed{Stream: j.Stream}})
	}
	return nil
}

func (w *worker) replayJob(ctx context.Context, replayed protocol.ReplayedJob, env plan.Environment) error {
	compiled, err := w.prepare(&replayed.Run, &env)
	if err != nil {
		return err
	}
	// The first run wrote the outputs that are made on the host. They are made again only to be compared.
	for i, out := range compiled.Outputs {
		if compiled.IsMadeOnHost(i) {
			env.Outputs[i].Data = make([]byte, out.PackedBytes())
		}
	}
	run, err := compiled.Execute(ctx, env)
	if err != nil {
		return err
	}
	if checksum(compiled, run, env.Outputs) != replayed.Checksum {
		return problem.New(problem.VerificationFailed, "the job gave other pivots than it did the first time, or took another method")
	}
	return nil
}

// checksum covers the pivots, and any other int32 output that is made on the host, and the fallbacks. Factors that came with
// other pivots would not fit those that are stored, and nor would singular vectors to which another method gave other signs.
func checksum(compiled *plan.Plan, run plan.Run, outputs []plan.Output) (sum uint32) {
	for i, step := range run.Steps {
		if step.Fallbacks != nil {
			sum = crc32.Update(sum, crc32.IEEETable, fmt.Append(nil, i, step.Fallbacks))
		}
	}
	for i, out := range outputs {
		if compiled.IsMadeOnHost(i) && compiled.Outputs[i].DType == array.Int32 {
			sum = crc32.Update(sum, crc32.IEEETable, out.Data)
		}
	}
	return sum
}
