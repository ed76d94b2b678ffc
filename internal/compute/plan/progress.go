package plan

// Progress says which step of a plan is running. Before and After are the shares of the plan's work that are done at its start and end.
type Progress struct {
	Step   int     `json:"step"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// ProgressAt weighs the steps by their arithmetic and by the memory that they pass over.
func (p *Plan) ProgressAt(step int) Progress {
	// About what a CPU or a GPU computes in the time that it takes to move a byte.
	const flopsPerByte = 10
	progress, total := Progress{Step: step}, 0.0
	for i, s := range p.steps {
		work := 1 + s.flops()
		for _, v := range s.values() {
			if !s.isView {
				work += flopsPerByte * float64(v.Bytes())
			}
		}
		if total += work; i == step {
			progress.Before, progress.After = total-work, total
		}
	}
	progress.Before, progress.After = progress.Before/total, progress.After/total
	return progress
}
