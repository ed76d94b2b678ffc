package server

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/worker"
)

type options struct {
	// command is doctor, health, or empty to serve.
	command                  string
	version                  bool
	listen, devices          string
	openBLAS                 string
	streams                  int
	hostMemory, deviceMemory size
	drainTimeout, jobTTL     seconds
	logLevel                 slog.Level
	dataDir                  string

	tokenFile, tlsCert, tlsKey, allowedHosts string
	allowAnonymous                           bool

	node, peers, peerService string
	drainDelay               seconds

	maxBody, maxDecompressed, minUploadRate, tenantBytes size
	maxJobs, maxMatrices, maxConnections, tenantJobs     int
	stallTimeout, watchdog                               seconds
}

func (o *options) flags() *flag.FlagSet {
	set := flag.NewFlagSet("linalgd", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.StringVar(&o.listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to serve on")
	set.StringVar(&o.devices, "devices", "auto", "auto, or a `LIST` such as gpu0,gpu1 or cpu,cpu; auto is every GPU, or the CPU where there is none")
	set.StringVar(&o.openBLAS, "openblas", worker.AnyOpenBLAS, "the OpenBLAS `FILE` for the CPU to compute with; off is gonum, and auto is OpenBLAS where the machine has it")
	set.IntVar(&o.streams, "streams", 4, "the `NUMBER` of jobs that each device runs at once")
	set.Var(&o.hostMemory, "host-memory", "the `SIZE` of the memory for operands, outputs and stored matrices, such as 2GiB (default a quarter of the machine's, or of the cgroup's limit)")
	set.Var(&o.deviceMemory, "device-memory", "the `SIZE` that jobs and copies of stored matrices may hold on each device (default half of what is free on a GPU; CPU workers share a quarter of the machine's)")
	o.drainTimeout = seconds(30 * time.Second)
	set.Var(&o.drainTimeout, "drain-timeout", "the `TIME` after SIGTERM for jobs to end and their results to be downloaded, such as 30s")
	o.jobTTL = seconds(time.Hour)
	set.Var(&o.jobTTL, "job-ttl", "the `TIME` that a job's record lasts after the job has ended, unless its stored outputs or its own ttl keep it longer")
	set.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "the lowest `LEVEL` to log: debug, info, warn or error")
	set.StringVar(&o.dataDir, "data-dir", "", "the `FOLDER` for matrices that are stored with persist=true")
	o.accessFlags(set)
	o.fleetFlags(set)
	o.limitFlags(set)
	return set
}

func (o *options) accessFlags(set *flag.FlagSet) {
	set.StringVar(&o.tokenFile, "token-file", "", "a `FILE` with lines of NAME TOKEN, one of which every request under /v1 then needs")
	set.BoolVar(&o.allowAnonymous, "allow-anonymous", false, "listen beyond loopback without --token-file")
	set.StringVar(&o.allowedHosts, "allowed-hosts", "", "a `LIST` of further names by which a server without tokens may be called, such as gpu.example.org,*.lab.example.org")
	set.StringVar(&o.tlsCert, "tls-cert", "", "a PEM `FILE` with the certificate chain, to serve HTTPS")
	set.StringVar(&o.tlsKey, "tls-key", "", "the PEM `FILE` with its private key")
}

func (o *options) fleetFlags(set *flag.FlagSet) {
	set.StringVar(&o.node, "node", "", "this replica's `NAME`, which its ids carry (default the host's name, if there are peers)")
	set.StringVar(&o.peers, "peers", "", "a `LIST` of the replicas, such as a=http://a:8080,b=http://b:8080; it may include this one")
	set.StringVar(&o.peerService, "peer-service", "", "the `URL` of a headless service whose pods are the replicas, such as http://linalgd-peers.default.svc")
	o.drainDelay = unset
	set.Var(&o.drainDelay, "drain-delay", "the `TIME` between SIGTERM and draining, for a balancer to see that /readyz fails (default 3s if there are peers, and otherwise 0s)")
}

func (o *options) limitFlags(set *flag.FlagSet) {
	set.Var(&o.tenantBytes, "tenant-bytes", "the `SIZE` of each tenant's stored matrices and requests together (default half of --host-memory)")
	set.IntVar(&o.tenantJobs, "tenant-jobs", 1024, "the `NUMBER` of jobs that each tenant may have queued or running")
	set.IntVar(&o.maxJobs, "max-jobs", 4096, "the `NUMBER` of jobs that may be queued or running")
	set.IntVar(&o.maxMatrices, "max-matrices", 100_000, "the `NUMBER` of matrices that may be stored")
	set.IntVar(&o.maxConnections, "max-connections", 2048, "the `NUMBER` of connections that may be open")
	set.Var(&o.maxBody, "max-body", "the `SIZE` of the longest body (default four times --host-memory)")
	set.Var(&o.maxDecompressed, "max-decompressed", "the `SIZE` that gzip may make of one request (default --host-memory)")
	o.minUploadRate, o.stallTimeout, o.watchdog = 4<<10, seconds(30*time.Second), seconds(10*time.Second)
	set.Var(&o.minUploadRate, "min-upload-rate", "the `SIZE` that an upload must send each second")
	set.Var(&o.stallTimeout, "stall-timeout", "the `TIME` by which an upload may fall behind that")
	set.Var(&o.watchdog, "watchdog", "the `TIME` for which a worker may send no heartbeat")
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
	if first := set.Arg(0); err == nil && (first == doctorCommand || first == healthCommand) {
		o.command, err = first, set.Parse(set.Args()[1:])
	}
	switch {
	case err != nil:
		// The flag package writes names with one dash.
		if !errors.Is(err, flag.ErrHelp) {
			err = errors.New(strings.NewReplacer("flag -", "--", ": -", ": --").Replace(err.Error()))
		}
	case set.NArg() > 0:
		err = fmt.Errorf("unknown command %q; there are doctor and health", set.Arg(0))
	default:
		err = o.check()
	}
	return o, err
}

func (o *options) check() error {
	const mostStreams, leastMemory = 64, 64 << 10
	switch {
	case o.jobTTL == 0:
		return errors.New("--job-ttl must be more than 0, or no job's end could be seen")
	case o.openBLAS == "":
		return errors.New("--openblas must be auto, off or a file")
	case o.streams < 1 || o.streams > mostStreams:
		return fmt.Errorf("--streams must be from 1 to %d, not %d", mostStreams, o.streams)
	case o.hostMemory > 0 && o.hostMemory < leastMemory || o.deviceMemory > 0 && o.deviceMemory < leastMemory:
		return errors.New("--host-memory and --device-memory must be at least 64KiB, with their unit, as in 2GiB")
	case min(o.tenantJobs, o.maxJobs, o.maxMatrices, o.maxConnections) < 1:
		return errors.New("--tenant-jobs, --max-jobs, --max-matrices and --max-connections must be at least 1")
	case min(o.stallTimeout, o.watchdog) < seconds(100*time.Millisecond):
		return errors.New("--stall-timeout and --watchdog must be at least 100ms")
	case (o.tlsCert == "") != (o.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case o.allowAnonymous && o.tokenFile != "":
		return errors.New("--allow-anonymous and --token-file exclude each other: with a token file, every caller needs a token")
	}
	_, err := o.fleet()
	return err
}

func usage() string {
	var text strings.Builder
	text.WriteString(`linalgd lends a machine's GPUs over HTTP, for GEMM, Cholesky, LU and their solves.

Usage:
  linalgd [flags]          serve
  linalgd doctor [flags]   check the driver, the libraries and every operation on every device
  linalgd health [flags]   ask the server at --listen whether it is ready, as a container's health check
  linalgd --version

Flags, and the environment variables that they override:
`)
	new(options).flags().VisitAll(func(f *flag.Flag) {
		value, help := flag.UnquoteUsage(f)
		if f.DefValue != "" && value != "" {
			help += " (default " + strings.Replace(f.DefValue, "INFO", "info", 1) + ")"
		}
		fmt.Fprintf(&text, "  %-24s %s\n      %s\n", "--"+f.Name+" "+value, variable(f), help)
	})
	return text.String()
}

// size is a number of bytes. Zero is a size that was not given.
type size int64

func (s *size) Set(text string) error {
	bytes, err := array.ParseBytes(text)
	*s = size(bytes)
	return err
}

func (s *size) String() string {
	if *s == 0 {
		return ""
	}
	return strings.ReplaceAll(array.FormatBytes(int64(*s)), " ", "")
}

// seconds is a duration that may leave out its unit, as the API's do.
type seconds time.Duration

// unset is a time that was not given.
const unset seconds = -1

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

func (s *seconds) String() string {
	if *s == unset {
		return ""
	}
	return time.Duration(*s).String()
}
