package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"time"
)

type options struct {
	doctor, version          bool
	listen, devices          string
	streams                  int
	hostMemory, deviceMemory size
	drainTimeout, jobTTL     seconds
	logLevel                 slog.Level
}

func (o *options) flags() *flag.FlagSet {
	set := flag.NewFlagSet("linalgd", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringVar(&o.listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to serve on")
	set.StringVar(&o.devices, "devices", "auto", "auto, or a `LIST` such as gpu0,gpu1 or cpu,cpu; auto is every GPU, or the CPU where there is none")
	set.IntVar(&o.streams, "streams", 4, "the `NUMBER` of jobs that each device runs at once")
	set.Var(&o.hostMemory, "host-memory", "the `SIZE` of the memory for operands, outputs and stored matrices, such as 2GiB (default a quarter of the machine's, or of the cgroup's limit)")
	set.Var(&o.deviceMemory, "device-memory", "the `SIZE` that jobs and copies of stored matrices may hold on each device (default half of what is free on a GPU; CPU workers share a quarter of the machine's)")
	o.drainTimeout = seconds(30 * time.Second)
	set.Var(&o.drainTimeout, "drain-timeout", "the `TIME` that jobs have to end after SIGTERM, such as 30s")
	o.jobTTL = seconds(time.Hour)
	set.Var(&o.jobTTL, "job-ttl", "the `TIME` that a job's record lasts after the job has ended")
	set.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "the lowest `LEVEL` to log: debug, info, warn or error")
	return set
}

func variable(f *flag.Flag) string {
	return "LINALGD_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
}

// parseOptions reads the environment, and then the arguments over it.
func parseOptions(args []string, getenv func(string) string) (o options, err error) {
	set := o.flags()
	set.VisitAll(func(f *flag.Flag) {
		if text := getenv(variable(f)); text != "" && err == nil {
			if err = f.Value.Set(text); err != nil {
				err = fmt.Errorf("invalid value %q for %s: %w", text, variable(f), err)
			}
		}
	})
	set.BoolVar(&o.version, "version", false, "")
	if err == nil {
		err = set.Parse(args)
	}
	if o.doctor = err == nil && set.Arg(0) == "doctor"; o.doctor {
		err = set.Parse(set.Args()[1:])
	}
	const mostStreams = 64
	switch {
	case err != nil:
		// The flag package writes names with one dash.
		if !errors.Is(err, flag.ErrHelp) {
			err = errors.New(strings.NewReplacer("flag -", "--", ": -", ": --").Replace(err.Error()))
		}
	case set.NArg() > 0:
		err = fmt.Errorf("unknown command %q; the only one is doctor", set.Arg(0))
	case o.jobTTL == 0:
		err = errors.New("--job-ttl must be more than 0, or no job's end could be seen")
	case o.streams < 1 || o.streams > mostStreams:
		err = fmt.Errorf("--streams must be from 1 to %d, not %d", mostStreams, o.streams)
	}
	return o, err
}

func usage() string {
	var text strings.Builder
	text.WriteString(`linalgd lends a machine's GPUs over HTTP, for GEMM, Cholesky, LU and their solves.

Usage:
  linalgd [flags]          serve
  linalgd doctor [flags]   check the driver, the libraries and every operation on every device
  linalgd --version

Flags, and the environment variables that they override:
`)
	new(options).flags().VisitAll(func(f *flag.Flag) {
		value, help := flag.UnquoteUsage(f)
		if f.DefValue != "" {
			help += " (default " + strings.ToLower(f.DefValue) + ")"
		}
		fmt.Fprintf(&text, "  %-24s %s\n      %s\n", "--"+f.Name+" "+value, variable(f), help)
	})
	return text.String()
}

// size is a number of bytes. Zero is a size that was not given.
type size int64

var sizePattern = regexp.MustCompile(`(?i)^([0-9.]+) ?(?:([kmgt])(i?))?b?$`)

func (s *size) Set(text string) error {
	parts := sizePattern.FindStringSubmatch(text)
	if parts == nil {
		return errors.New("want a size such as 512MiB or 2GiB")
	}
	bytes, err := strconv.ParseFloat(parts[1], 64)
	step := 1000.0
	if parts[3] != "" {
		step = 1024
	}
	for range strings.Index(" kmgt", strings.ToLower(parts[2])) {
		bytes *= step
	}
	if err != nil || bytes < 64<<10 || bytes > 1<<50 {
		return errors.New("want a size from 64KiB to 1024TiB, such as 2GiB")
	}
	*s = size(bytes)
	return nil
}

func (s *size) String() string {
	if *s == 0 {
		return ""
	}
	return strconv.FormatInt(int64(*s), 10)
}

// seconds is a duration that may leave out its unit, as the API's do.
type seconds time.Duration

func (s *seconds) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil {
		duration, err = time.ParseDuration(text + "s")
	}
	if err != nil || duration < 0 {
		return errors.New("want a time such as 30s or 2m")
	}
	*s = seconds(duration)
	return nil
}

func (s *seconds) String() string { return time.Duration(*s).String() }
