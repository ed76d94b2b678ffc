package op

import "slices"

// This file works out the device memory that a step needs, so that the pool can admit it. It mirrors the allocations
// of run.go and batched.go.

// copiesResults reports whether the outputs are allocated first, and each member's results copied into them. Otherwise
// there is one member, and the memory that Run returns becomes the output.
func (s *Step) copiesResults() bool { return s.batchSize() != 1 || s.Args.continuesOnError() }

// needsCopy reports whether Run gets a copy of a member of an operand. owned is set if nothing else needs the operand.
func (s *Step) needsCopy(o boundOperand, owned bool) bool {
	return o.DType != s.Args.DType || !o.isMatrix || o.Use == Overwritten && (!owned || s.copiesResults())
}

// DeviceBytes is the most device memory that the step holds beyond its operands, outputs included. owns reports
// whether the step may overwrite an operand.
func (s *Step) DeviceBytes(owns func(operand string) bool) int64 {
	if s.Arrays != nil {
		return s.arrayBytes(owns)
	}
	if s.resident != nil {
		return s.resident.deviceBytes(owns)
	}
	total := s.workspace
	for _, o := range s.operands {
		if o.onDevice() && s.needsCopy(o, owns(o.Name)) {
			total += s.Args.Bytes(s.Args.Operands[o.Name].Shape...)
		}
	}
	_, groupBytes := s.groups()
	total = max(total, groupBytes)
	for _, out := range s.Outputs {
		if s.copiesResults() && !out.OnHost {
			total += out.Spec.Bytes()
		}
	}
	return total
}

// Savings lists the ways in which the caller could make the step need less device memory, each as an imperative.
func (s *Step) Savings() (ways []string) {
	if s.tiled != nil && s.readsInterleaved() {
		ways = append(ways, "send the batch in C order so that it is streamed")
	}
	if s.resident != nil && (s.Op.Tiled != nil || s.Op.Staged != nil) {
		ways = append(ways, "give the scalars as numbers so that it is streamed")
	}
	if s.Args.Refines() && !s.Args.DType.IsSingle() {
		ways = append(ways, "leave out refine")
	}
	if s.requiredEmulationBytes() > 0 {
		ways = append(ways, "leave out method")
	}
	if s.Args.Bool("full_matrices") {
		ways = append(ways, "set full_matrices to false")
	}
	if s.Args.Text("mode") == "complete" {
		ways = append(ways, "set mode to reduced")
	}
	if s.batchSize() > 1 {
		ways = append(ways, "split the batch")
	} else if s.Args.continuesOnError() && slices.ContainsFunc(s.operands, func(o boundOperand) bool { return o.Use == Overwritten }) {
		ways = append(ways, "leave out on_error")
	}
	if s.Args.DType.IsFloat() && !s.Args.DType.IsSingle() && !s.Op.DType.inDouble {
		ways = append(ways, "use single precision")
	}
	return ways
}

// readsInterleaved reports whether the device reads a batch in Fortran order.
func (s *Step) readsInterleaved() bool {
	return slices.ContainsFunc(s.operands, func(o boundOperand) bool { return o.onDevice() && !o.isMatrix })
}
