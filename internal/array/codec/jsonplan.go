package codec

import (
	"github.com/linalgd/linalgd/internal/problem"
)

// mostEntries bounds a step's in, out and params, none of which has a tenth as many in earnest.
const mostEntries = 64

// PlanSink receives what the JSON of a plan holds. Its inputs are the Sink's operands.
type PlanSink interface {
	Sink
	Step(op string, in, out, params map[string]string) error
	Output(name string) error
}

// ReadPlan reads the JSON of a plan, to the end.
func ReadPlan(src Source, sink PlanSink) error {
	r, format, err := src.open()
	if err != nil || format != JSON {
		if err != nil && problem.From(err).Code != problem.BadFormat {
			return err
		}
		return badFormat("the plan is not a JSON object").
			WithHint(`Send {"inputs": …, "steps": …, "outputs": …}, alone or as the part plan of a form.`)
	}
	return spooled(r, src.AtMost, sink, func(text []byte) error {
		s := &scanner{text: text}
		return s.end(s.object(func(key string) error { return s.planMember(key, sink) }))
	})
}

func (s *scanner) planMember(key string, sink PlanSink) error {
	switch key {
	case "inputs":
		return s.object(func(name string) error { return inOperand(s.array(name, sink), name) })
	case "steps":
		var index int
		return s.sequence('[', ']', func() error {
			if err := s.step(sink); err != nil {
				return problem.From(err).InStep(index, "")
			}
			index++
			return nil
		})
	case "outputs":
		return s.sequence('[', ']', func() error {
			name, err := s.str()
			if err != nil {
				return err
			}
			return sink.Output(name)
		})
	}
	return problem.New(problem.BadRequest, "a plan has the keys inputs, steps and outputs, not %s", problem.Quote(key)).
		WithHint("A job's own parameters, such as device and timeout, go in the query.")
}

func (s *scanner) step(sink PlanSink) error {
	var op string
	var in, out, params map[string]string
	name := func(string) (string, error) { return s.str() }
	if err := s.object(func(key string) (err error) {
		switch key {
		case "op":
			op, err = s.str()
		case "in":
			in, err = s.entries(name)
		case "out":
			out, err = s.entries(name)
		case "params":
			params, err = s.entries(s.param)
		default:
			err = problem.New(problem.BadRequest, "a step has the keys op, in, out and params, not %s", problem.Quote(key))
		}
		return err
	}); err != nil {
		return err
	}
	return sink.Step(op, in, out, params)
}

func (s *scanner) entries(value func(key string) (string, error)) (map[string]string, error) {
	entries := map[string]string{}
	return entries, s.object(func(key string) (err error) {
		if len(entries) == mostEntries {
			return s.fault("JSON: an object of a step has more than %d keys", mostEntries)
		}
		entries[key], err = value(key)
		return err
	})
}
