package request

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
)

// MaxValueBytes is the most bytes that a parameter's value may have, unless it declares a limit of its own.
const MaxValueBytes = op.MaxValueBytes

// MaxWait caps the parameter wait. It is under the minute after which proxies usually give up on a reply.
const MaxWait = 50 * time.Second

// Settings collects the parameters of a request as they arrive, from its query and then from its body.
type Settings struct {
	known op.Params
	// own has those of known that are an operation's own. They hide any CSV parameter of the same name.
	own op.Params
	// given has the text of each parameter, and values has it parsed. Neither has defaults.
	given  map[string]string
	values op.Values
	// csvRead has the operands whose CSV files have been read.
	csvRead map[string]bool
}

// NewSettings starts the settings of a request that may have these parameters.
func NewSettings(known ...op.Param) Settings {
	return Settings{known: known, given: map[string]string{}, values: op.Values{}, csvRead: map[string]bool{}}
}

// SetParam checks and takes one parameter.
func (s Settings) SetParam(name, text string) error {
	param, known := s.known.Find(name)
	if csvParam, operand, isCSV := findCSVParam(name); isCSV && s.takesCSVParam(name) {
		if err := s.checkBeforeFile(name, operand); err != nil {
			return err
		}
		param, known = csvParam, true
	}
	switch earlier, given := s.given[name]; {
	case !known && len(s.known) == 0:
		return problem.New(problem.BadRequest, "%s is unknown: this request takes no parameters", problem.Quote(name))
	case !known:
		return problem.New(problem.BadRequest, "%s is unknown (parameters: %s)", problem.Quote(name), strings.Join(s.known.Names(), ", "))
	case given && earlier != text:
		return problem.New(problem.BadRequest, "%s is given twice, as %s and %s", name, problem.Quote(earlier), problem.Quote(text))
	}
	value, err := param.Value(text)
	if err == nil {
		s.given[name], s.values[name] = text, value
	}
	return err
}

// Text is a parameter as it was given, or "".
func (s Settings) Text(name string) string { return s.given[name] }

// List is the items of a parameter that is a list of words.
func (s Settings) List(name string) []string { return op.ListOf[string](s.values, name) }

func (s Settings) duration(name string) (_ time.Duration, given bool) {
	// Any longer would overflow a Duration.
	const century = 100 * 365 * 86400
	return time.Duration(min(s.values.Number(name), century) * float64(time.Second)), s.values.Has(name)
}

// Device names the devices that the caller will accept.
func (s Settings) Device() string { return cmp.Or(s.values.Text("device"), "auto") }

// Timeout is the job's time limit, if it has one.
func (s Settings) Timeout() (limit time.Duration, given bool) { return s.duration("timeout") }

// TTL is how long a matrix that the request stores is to last after its last use.
func (s Settings) TTL() time.Duration {
	if ttl, given := s.duration("ttl"); given {
		return ttl
	}
	return storage.DefaultTTL
}

// Retention is how long a matrix that the request stores is to be kept: for its TTL, or on disk until it is deleted.
func (s Settings) Retention() (storage.Retention, error) {
	retention := storage.Retention{TTL: s.TTL(), SoftTTL: s.values.Bool("soft_ttl"), Persist: s.values.Bool("persist")}
	retention.KeptByName = !s.values.Has("ttl") && !retention.SoftTTL
	if retention.Persist && (s.values.Has("ttl") || retention.SoftTTL) {
		return retention, problem.New(problem.BadRequest, "a ttl is given, but a persisted matrix never expires").
			WithHint("Leave out either the ttl or persist.")
	}
	return retention, nil
}

// Names has the name, or "", for each of the matrices that the request stores. what says which those are, for an error message.
func (s Settings) Names(what ...string) ([]string, error) {
	if !s.values.Has("name") {
		return make([]string, len(what)), nil
	}
	names := strings.Split(s.Text("name"), ",")
	if len(names) != len(what) {
		return nil, problem.New(problem.BadRequest, "name has %d entries, but the request stores %d: %s", len(names), len(what),
			problem.Quote(strings.Join(what, ","))).WithHint("Give one for each, with commas between. Leave an entry empty to skip one.")
	}
	if s.Text("name") == "" {
		return nil, problem.New(problem.BadRequest, "name is empty").WithHint("Leave it out to store a matrix without a name.")
	}
	for i, name := range names {
		if name != "" && slices.Contains(names[:i], name) {
			return nil, problem.New(problem.BadRequest, "name has %s twice", problem.Quote(name))
		}
	}
	return names, nil
}

// Wait is how long the reply may wait, if the caller has asked it to.
func (s Settings) Wait() (limit time.Duration, given bool) {
	limit, given = s.duration("wait")
	return min(limit, MaxWait), given
}

// Format is the format that the caller named for the reply, or "".
func (s Settings) Format() codec.Format { return codec.Format(s.values.Text("format")) }
