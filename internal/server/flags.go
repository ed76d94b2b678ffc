package server

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/cluster"
	"github.com/linalgd/linalgd/internal/platform/ids"
	"github.com/linalgd/linalgd/internal/server/service"
	"github.com/linalgd/linalgd/internal/server/tenant"
	"github.com/linalgd/linalgd/internal/worker"
)

// options is the parsed command line. A flag that the service takes as it is goes straight into its Config.
type options struct {
	service.Config

	// command is "doctor", "health", or empty to serve.
	command string
	version bool

	listen, tlsCert, tlsKey, hostList string
	allowAnonymous                    bool
	deviceList, openBLAS              string
	deviceMemory                      int64
	peers, peerService, statefulSet   string
	drainDelay, drainTimeout          time.Duration
	saveTimeout, handOverTimeout      time.Duration
	logLevel                          slog.Level
}

// flags sets o to the defaults, and returns the flags that write to it. A word in backquotes names the value in --help.
func (o *options) flags() *flag.FlagSet {
	set := flag.NewFlagSet("linalgd", flag.ContinueOnError)
	set.SetOutput(io.Discard)
	sizeVar := func(p *int64, name string, value int64, usage string) {
		*p = value
		set.Var((*sizeFlag)(p), name, usage)
	}
	timeVar := func(p *time.Duration, name string, value time.Duration, usage string) {
		*p = value
		set.Var((*timeFlag)(p), name, usage)
	}

	set.StringVar(&o.listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to serve on")
	set.StringVar(&o.deviceList, "devices", "auto", "a `LIST` such as gpu0,gpu1 or cpu,cpu; auto is every GPU, or the CPU if there is none")
	set.StringVar(&o.openBLAS, "openblas", worker.AnyOpenBLAS,
		"the OpenBLAS `FILE` that the CPU computes with; auto searches for one, and off uses gonum")
	set.IntVar(&o.Streams, "streams", 4, "the `NUMBER` of jobs that each device runs at once")
	sizeVar(&o.HostMemory, "host-memory", 0, "the `SIZE` of the memory for operands, outputs and stored matrices, such as 2GiB "+
		"(default a quarter of the machine's memory, or of the cgroup's limit)")
	sizeVar(&o.deviceMemory, "device-memory", 0, "the `SIZE` that jobs and cached matrices may hold on each device "+
		"(default half of a GPU's free memory; CPU workers share a quarter of the machine's)")
	set.StringVar(&o.DataDir, "data-dir", "", "the `FOLDER` for persisted matrices, and for the others during a restart")
	timeVar(&o.JobTTL, "job-ttl", time.Hour, "the minimum `TIME` that a job's record is kept after the job ends")
	timeVar(&o.Watchdog, "watchdog", 10*time.Second, "the `TIME` without a heartbeat after which a worker is restarted")
	timeVar(&o.drainDelay, "drain-delay", unsetTime,
		"the `TIME` between SIGTERM and draining, for a load balancer to see that /readyz fails (default 3s with peers, and otherwise 0s)")
	timeVar(&o.drainTimeout, "drain-timeout", 30*time.Second,
		"the `TIME` that draining allows for jobs to end and results to be downloaded")
	timeVar(&o.saveTimeout, "save-timeout", time.Minute, "the `TIME` that a stopping server then has to write its matrices to --data-dir")
	timeVar(&o.handOverTimeout, "hand-over-timeout", 10*time.Minute,
		"the `TIME` that a replica which is being removed, as by SIGUSR1, has to send its matrices to the others")
	set.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "the lowest `LEVEL` to log: debug, info, warn or error")

	set.StringVar(&o.TokenFile, "token-file", "", "a `FILE` with lines of NAME TOKEN; every request under /v1 then needs one of the tokens")
	set.BoolVar(&o.allowAnonymous, "allow-anonymous", false, "listen beyond loopback without --token-file")
	set.StringVar(&o.hostList, "allowed-hosts", "",
		"a `LIST` of other host names that a server without tokens answers to, such as gpu.example.org,*.lab.example.org")
	set.StringVar(&o.tlsCert, "tls-cert", "", "a PEM `FILE` with the certificate chain, to serve HTTPS")
	set.StringVar(&o.tlsKey, "tls-key", "", "a PEM `FILE` with the private key of --tls-cert")

	set.StringVar(&o.Cluster.Node, "node", "", "this replica's `NAME`, which its ids end in (default the host's name, if there are peers)")
	set.StringVar(&o.peers, "peers", "", "a `LIST` of the replicas, such as a=http://a:8080,b=http://b:8080; it may include this one")
	set.StringVar(&o.peerService, "peer-service", "",
		"the `URL` of a headless service whose pods are the replicas, such as http://linalgd-peers.default.svc")
	set.StringVar(&o.statefulSet, "statefulset", "",
		"the `NAME` of this pod's StatefulSet, which it reads at SIGTERM to learn whether it is being removed")

	sizeVar(&o.DefaultQuota[tenant.Bytes], "tenant-bytes", 0,
		"the total `SIZE` that each tenant's stored matrices and requests may hold (default half of --host-memory)")
	set.Int64Var(&o.DefaultQuota[tenant.Jobs], "tenant-jobs", 1024, "the `NUMBER` of jobs that each tenant may have queued or running")
	set.IntVar(&o.MaxJobs, "max-jobs", 4096, "the `NUMBER` of jobs that may be queued or running")
	set.IntVar(&o.MaxMatrices, "max-matrices", 100_000, "the `NUMBER` of matrices that may be stored")
	set.IntVar(&o.Limits.Connections, "max-connections", 2048, "the `NUMBER` of connections that may be open")
	sizeVar(&o.Limits.Body, "max-body", 0, "the largest `SIZE` of a request's body (default four times --host-memory)")
	sizeVar(&o.Limits.Decompressed, "max-decompressed", 0, "the largest `SIZE` that a gzipped body may expand to (default --host-memory)")
	sizeVar(&o.Limits.UploadRate, "min-upload-rate", 4<<10, "the `SIZE` that an upload must send each second, on average")
	timeVar(&o.StallTimeout, "stall-timeout", 30*time.Second, "the `TIME` by which an upload may fall behind --min-upload-rate")
	return set
}

// envName is the environment variable that stands in for a flag, as LINALGD_HOST_MEMORY does for --host-memory.
func envName(f *flag.Flag) string {
	return "LINALGD_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
}

// parseOptions reads the environment variables, and then the arguments, which override them.
func parseOptions(args []string, getenv func(string) string) (o options, err error) {
	set := o.flags()
	set.VisitAll(func(f *flag.Flag) {
		if text := getenv(envName(f)); text != "" && err == nil {
			if err = f.Value.Set(text); err != nil {
				err = fmt.Errorf("invalid value %q for %s: %w", text, envName(f), err)
			}
		}
	})
	// --version is added only now, so that it has no environment variable.
	set.BoolVar(&o.version, "version", false, "")
	if err == nil {
		err = set.Parse(args)
	}
	if first := set.Arg(0); err == nil && (first == doctorCommand || first == healthCommand) {
		o.command = first
		err = set.Parse(set.Args()[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		return o, err
	case err != nil:
		// The flag package writes names with one dash, and the manual with two.
		return o, errors.New(strings.NewReplacer("flag -", "--", ": -", ": --").Replace(err.Error()))
	case set.NArg() > 0:
		return o, fmt.Errorf("unknown command %q; the commands are doctor and health", set.Arg(0))
	}
	if err = o.validate(); err == nil {
		err = o.parseCluster()
	}
	return o, err
}

func (o *options) validate() error {
	const maxStreams, minMemory = 64, 64 << 10
	switch {
	case o.JobTTL == 0:
		return errors.New("--job-ttl must be more than 0, or a job's record would be gone as soon as the job ended")
	case o.openBLAS == "":
		return errors.New("--openblas must be auto, off or a file")
	case o.Streams < 1 || o.Streams > maxStreams:
		return fmt.Errorf("--streams must be from 1 to %d, not %d", maxStreams, o.Streams)
	case o.HostMemory > 0 && o.HostMemory < minMemory || o.deviceMemory > 0 && o.deviceMemory < minMemory:
		return errors.New("--host-memory and --device-memory must be at least 64KiB, with their unit, as in 2GiB")
	case o.DefaultQuota[tenant.Jobs] < 1 || min(o.MaxJobs, o.MaxMatrices, o.Limits.Connections) < 1:
		return errors.New("--tenant-jobs, --max-jobs, --max-matrices and --max-connections must be at least 1")
	case min(o.StallTimeout, o.Watchdog) < 100*time.Millisecond:
		return errors.New("--stall-timeout and --watchdog must be at least 100ms")
	case (o.tlsCert == "") != (o.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case o.allowAnonymous && o.TokenFile != "":
		return errors.New("--allow-anonymous and --token-file exclude each other: with a token file, every caller needs a token")
	case o.peers != "" && o.peerService != "":
		return errors.New("--peers and --peer-service exclude each other")
	}
	return nil
}

// parseCluster fills o.Cluster from --peers or --peer-service, and sets the defaults that depend on having peers.
func (o *options) parseCluster() (err error) {
	c := &o.Cluster
	hasPeers := o.peers != "" || o.peerService != ""
	if hasPeers && o.drainDelay == unsetTime {
		o.drainDelay = 3 * time.Second
	} else if o.drainDelay == unsetTime {
		o.drainDelay = 0
	}
	if hasPeers && c.Node == "" {
		host, _ := os.Hostname()
		c.Node, _, _ = strings.Cut(host, ".")
	}
	switch {
	case (c.Node != "" || hasPeers) && !ids.ValidNode(c.Node):
		return fmt.Errorf("--node must be up to 63 letters, digits, dots, dashes and underscores, "+
			"and start with a letter or a digit, not %q", c.Node)
	case o.peers != "":
		if c.Listed, err = cluster.ParseList(o.peers); err != nil {
			return fmt.Errorf("--peers: %w", err)
		}
	case o.peerService != "":
		if c.Service, err = cluster.ParseURL(o.peerService); err != nil {
			return fmt.Errorf("--peer-service: %w", err)
		}
	}
	return nil
}

func usage() string {
	var text strings.Builder
	text.WriteString(`linalgd lends a machine's GPUs over HTTP, for dense linear algebra.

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
		fmt.Fprintf(&text, "  %-24s %s\n      %s\n", "--"+f.Name+" "+value, envName(f), help)
	})
	return text.String()
}

// sizeFlag is a number of bytes, written as 512MiB or 2GB. Zero means that the flag was not given.
type sizeFlag int64

func (s *sizeFlag) Set(text string) error {
	bytes, err := array.ParseBytes(text)
	*s = sizeFlag(bytes)
	return err
}

func (s *sizeFlag) String() string {
	if *s == 0 {
		return ""
	}
	return strings.ReplaceAll(array.FormatBytes(int64(*s)), " ", "")
}

// timeFlag is a duration, written as 2m or 30s. A bare number is in seconds, as in the HTTP API.
type timeFlag time.Duration

// unsetTime is the value of a timeFlag that was not given, where 0 is a valid choice.
const unsetTime = -1

func (t *timeFlag) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil {
		duration, err = time.ParseDuration(text + "s")
	}
	if err != nil || duration < 0 {
		return errors.New("want a time such as 30s or 2m")
	}
	*t = timeFlag(duration)
	return nil
}

func (t *timeFlag) String() string {
	if *t == unsetTime {
		return ""
	}
	return time.Duration(*t).String()
}
