package request

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/storage"
	"github.com/linalgd/linalgd/internal/worker/process"
)

// MaxValueBytes is the most bytes that a parameter's value may have.
const MaxValueBytes = 256

// MaxWait is under the minute after which proxies usually give up on a reply.
const MaxWait = 50 * time.Second

// Device is the parameter that says where work may go.
func Device() op.Param {
	return op.Param{Name: "device", Want: "auto, cpu, gpu or a name such as gpu0", Valid: func(text string) bool {
		return text == "auto" || process.ValidName(text)
	}}
}

// TTL is the parameter that says how long a matrix lasts after its last use.
func TTL() op.Param { return positiveSeconds("ttl") }

// SoftTTL is the parameter that keeps a matrix past its ttl, until its room is needed.
func SoftTTL() op.Param { return op.Flag("soft_ttl") }

// Persist is the parameter that has a matrix kept on disk instead.
func Persist() op.Param { return op.Flag("persist") }

// Near is the parameter that has a new matrix kept by the replica that holds another id.
func Near() op.Param {
	return op.Param{Name: "near", Want: "the id of a stored matrix or of a job", Valid: func(text string) bool {
		return strings.HasPrefix(text, storage.Prefix) || strings.HasPrefix(text, "j_")
	}}
}

// Wait is the parameter that says how long a reply may wait for something to end.
func Wait() op.Param {
	return op.Param{Name: "wait", Want: "a number of seconds", Valid: func(text string) bool {
		seconds, err := strconv.ParseFloat(text, 64)
		return err == nil && seconds >= 0
	}}
}

// Format is the parameter that names a reply's format: one of the codecs, or one of these.
func Format(more ...string) op.Param {
	var formats []string
	for _, f := range codec.Formats() {
		formats = append(formats, string(f))
	}
	return op.Choice("format", append(formats, more...)...)
}

func positiveSeconds(name string) op.Param {
	return op.Param{Name: name, Want: "a positive number of seconds", Valid: func(text string) bool {
		seconds, err := strconv.ParseFloat(text, 64)
		return err == nil && seconds > 0
	}}
}

// Params lists an operation's own parameters, then those that every call of one takes.
func Params(operation op.Op) op.Params {
	offers := operation.Offers()
	outputs := op.Param{Name: "outputs", Want: "one or more of " + strings.Join(offers, ", ") + ", with commas between", Valid: func(text string) bool {
		names := strings.Split(text, ",")
		return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(offers, name) }) &&
			len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
	}}
	common := op.Params{outputs, op.Flag("store"), TTL(), SoftTTL(), Persist(), Device(), positiveSeconds("timeout"), Format()}
	return slices.Concat(operation.StepParams(), common, CSVParams())
}

// UploadParams lists the parameters of a request that stores its body.
func UploadParams() op.Params {
	return append(op.Params{TTL(), SoftTTL(), Persist(), Near()}, CSVParams()...)
}

// Settings is the parameters that a request has given, out of those that it may.
type Settings struct {
	known op.Params
	given map[string]string
	csv   *csvSettings
}

// NewSettings makes settings with nothing given.
func NewSettings(known ...op.Param) Settings {
	return Settings{known, map[string]string{}, &csvSettings{given: map[string]string{}}}
}

// SetParam checks and takes one parameter.
func (s Settings) SetParam(name, text string) error {
	param, known := s.known.Find(name)
	values := s.given
	if csvParam, operand, isCSV := findCSVParam(name); isCSV && s.takesCSV() {
		if err := s.csv.checkInTime(name, operand); err != nil {
			return err
		}
		param, known, values = csvParam, true, s.csv.given
	}
	switch earlier, given := values[name]; {
	case !known && len(s.known) == 0:
		return problem.New(problem.BadRequest, "%s is unknown: this request takes no parameters", problem.Quote(name))
	case !known:
		return problem.New(problem.BadRequest, "%s is unknown (parameters: %s)", problem.Quote(name), strings.Join(s.known.Names(), ", "))
	case len(text) > MaxValueBytes:
		return problem.New(problem.BadRequest, "the value of %s is longer than %d bytes", name, MaxValueBytes)
	case given && earlier != text:
		return problem.New(problem.BadRequest, "%s is given twice, as %s and %s", name, problem.Quote(earlier), problem.Quote(text))
	}
	if err := param.Check(text); err != nil {
		return err
	}
	values[name] = text
	return nil
}

func (s Settings) takesCSV() bool {
	_, takes := s.known.Find("sep")
	return takes
}

// Text is a parameter as it was given, or "".
func (s Settings) Text(name string) string { return s.given[name] }

func (s Settings) flag(name string, otherwise bool) bool {
	return op.Args{Params: s.given}.Flag(name, otherwise)
}

func (s Settings) duration(name string) (_ time.Duration, given bool) {
	const century = 100 * 365 * 86400
	seconds, err := strconv.ParseFloat(s.given[name], 64)
	return time.Duration(min(seconds, century) * float64(time.Second)), err == nil
}

// Device is the devices that the caller will accept.
func (s Settings) Device() string {
	if device, given := s.given["device"]; given {
		return device
	}
	return "auto"
}

// Timeout is the job's time limit, if it has one.
func (s Settings) Timeout() (limit time.Duration, given bool) { return s.duration("timeout") }

// TTL is how long what the request stores is to last after its last use.
func (s Settings) TTL() time.Duration {
	if ttl, given := s.duration("ttl"); given {
		return ttl
	}
	return storage.DefaultTTL
}

// Retention is TTL, or that it is to persist.
func (s Settings) Retention() (storage.Retention, error) {
	keep := storage.Retention{TTL: s.TTL(), SoftTTL: s.flag("soft_ttl", false), Persist: s.flag("persist", false)}
	if keep.Persist && (s.Text("ttl") != "" || keep.SoftTTL) {
		return keep, problem.New(problem.BadRequest, "ttl or soft_ttl is given, but a persisted matrix never expires").
			WithHint("Leave out either those or persist.")
	}
	return keep, nil
}

// Wait is how long the reply may wait, if the caller has asked it to.
func (s Settings) Wait() (limit time.Duration, given bool) {
	limit, given = s.duration("wait")
	return min(limit, MaxWait), given
}

// Format is the format that the caller named for the reply, or "".
func (s Settings) Format() codec.Format { return codec.Format(strings.ToLower(s.given["format"])) }
