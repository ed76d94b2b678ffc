package request

// This file has the three lists by which a turn of a loop takes one request: fetch has outputs whose values come in the reply,
// free has matrices to delete first, and donate has inputs whose memory on the device the job may reuse.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/problem"
)

const (
	// MaxFetchBytes limits the elements of the outputs that a plan fetches. More would be quicker to download than to write as JSON.
	MaxFetchBytes = 256 << 10
	// MaxIDs limits the ids that one request may renew or delete.
	MaxIDs = 100_000
)

// Fetch implements codec.PlanSink.
func (p *Plan) Fetch(name string) error { return appendOnce(&p.Definition.Fetch, name, "fetch") }

// Donate implements codec.PlanSink.
func (p *Plan) Donate(name string) error { return appendOnce(&p.Definition.Donate, name, "donate") }

func appendOnce(names *[]string, name, key string) error {
	if slices.Contains(*names, name) {
		return problem.New(problem.BadRequest, "%s names %s twice", key, problem.Quote(name))
	}
	err := withinLimit("names in "+key, len(*names))
	if err == nil {
		*names = append(*names, name)
	}
	return err
}

// Free implements codec.PlanSink.
func (p *Plan) Free(id string) error {
	if len(p.free) == MaxIDs {
		return problem.New(problem.TooLarge, "free has more than %d ids, which is the limit", MaxIDs).WithHint("Split the list.")
	}
	p.free = append(p.free, id)
	return nil
}

// Frees lists the matrices to delete, as far as the plan has been read. It leaves out any that is an input too.
func (p *Plan) Frees() []string {
	inputs := p.inputNamesByID()
	return slices.DeleteFunc(slices.Clone(p.free), func(id string) bool { return inputs[p.idOf(id)] != "" })
}

// idOf is the id that a name stands for, or else the text itself.
func (p *Plan) idOf(text string) string {
	id, _ := p.server.Store.Resolve(p.ctx, p.memory.Owner(), text)
	return cmp.Or(id, text)
}

func (p *Plan) inputNamesByID() map[string]string {
	if len(p.free) == 0 {
		return nil
	}
	names := make(map[string]string, len(p.Inputs))
	for _, name := range slices.Sorted(maps.Keys(p.Inputs)) {
		if id := p.Inputs[name].ID; id != "" {
			names[p.idOf(id)] = name
		}
	}
	return names
}

// CheckFreeAndDonate compares those lists with the inputs. Call it after reading the body.
func (p *Plan) CheckFreeAndDonate() error {
	inputs := p.inputNamesByID()
	for _, id := range p.free {
		if name := inputs[p.idOf(id)]; name != "" {
			return problem.New(problem.BadRequest, "free has %s, which is also the input %s", problem.Quote(id), problem.Quote(name)).
				In(name).WithHint("Free it with the next request. To let this job reuse its memory, name it in donate.")
		}
	}
	for _, name := range p.Definition.Donate {
		if _, isInput := p.Inputs[name]; !isInput {
			return problem.New(problem.BadRequest, "donate names %s, which is not an input", problem.Quote(name))
		}
	}
	return nil
}

// checkFetch compares that list with the outputs, once their sizes are known.
func (j *Job) checkFetch() error {
	var total int64
	for _, name := range j.Definition.Fetch {
		i := slices.Index(j.Definition.Outputs, name)
		if i < 0 {
			return problem.New(problem.BadRequest, "fetch names %s, which is not in outputs", problem.Quote(name))
		}
		spec := j.compiled.Outputs[i].Spec
		if total += min(spec.Bytes(), MaxFetchBytes+1); total > MaxFetchBytes {
			return problem.New(problem.TooLarge, "with %s (%s), the outputs in fetch take more than %s, which is the limit",
				problem.Quote(name), spec, array.FormatBytes(MaxFetchBytes)).WithHint("Download it from /v1/matrices/{id}/data.")
		}
	}
	return nil
}
