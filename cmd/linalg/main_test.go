package main

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/testing/servertest"
	"github.com/linalgd/linalgd/kernels/all"
)

func TestMain(m *testing.M) { servertest.Main(m, servertest.FaultyBackend) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shell runs the program in a folder of sample files.
type shell struct {
	*testing.T
	*servertest.Server
	stdin string
}

type outcome struct {
	status         int
	stdout, stderr string
}

func newShell(t *testing.T, options servertest.Options) shell {
	sh := shell{T: t, Server: servertest.Start(t, options)}
	t.Setenv("LINALGD_URL", sh.URL)
	t.Setenv("LINALGD_TOKEN", "")
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"A.mtx":        "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 2\n2 2 10\n",
		"b.csv":        "\ufeffload\r\n6\r\n12\r\n",
		"singular.csv": "1;2\n2;4\n",
		"two.csv":      "1,5\n2,5\n",
		"batch.json":   "[[[1]], [[2]]]",
	} {
		sh.write(name, text)
	}
	return sh
}

func (sh shell) write(name, text string) {
	if err := os.WriteFile(name, []byte(text), 0o640); err != nil {
		sh.Fatal(err)
	}
}

func read(name string) string { return string(must(os.ReadFile(name))) }

func (sh shell) piping(text string) shell {
	sh.stdin = text
	return sh
}

func (sh shell) tempFile() *os.File {
	file := must(os.Create(filepath.Join(sh.TempDir(), "stream")))
	sh.Cleanup(func() { file.Close() })
	return file
}

func (sh shell) runArgs(ctx context.Context, args ...string) outcome {
	stdin, feed, err := os.Pipe()
	defer must(stdin, err).Close()
	must(feed.WriteString(sh.stdin))
	feed.Close()
	stdout, stderr := sh.tempFile(), sh.tempFile()
	return outcome{run(ctx, args, stdin, stdout, stderr), read(stdout.Name()), read(stderr.Name())}
}

func (sh shell) try(line string) outcome { return sh.runArgs(sh.Context(), strings.Fields(line)...) }

// run expects success, and returns the standard output.
func (sh shell) run(line string) string {
	sh.Helper()
	got := sh.try(line)
	if got.status != exitOK {
		sh.Fatalf("%s gave %+v", line, got)
	}
	return got.stdout
}

func (sh shell) expect(line, stdout string) {
	sh.Helper()
	if got := strings.Join(strings.Fields(sh.run(line)), " "); got != stdout {
		sh.Errorf("%s printed %q, not %q", line, got, stdout)
	}
}

func (sh shell) expectFailure(line string, status int, message string) {
	sh.Helper()
	if got := sh.try(line); got.status != status || got.stdout != "" || !strings.Contains(got.stderr, message) {
		sh.Errorf("%s should give %d and %q, and gave %+v", line, status, message, got)
	}
}

func files() map[string]string {
	all := map[string]string{}
	for _, entry := range must(os.ReadDir(".")) {
		all[entry.Name()] = read(entry.Name())
	}
	return all
}

func decode[T any](text string) (value T) {
	return must(value, json.Unmarshal([]byte(text), &value))
}

func TestEveryOperationRunsTheExampleInItsHelp(t *testing.T) {
	sh := newShell(t, servertest.Options{})
	for _, o := range all.Ops() {
		if help := sh.run(o.Name + " --help --url nowhere:1:1"); !strings.Contains(help, o.Example) {
			t.Errorf("the help of %s is\n%s", o.Name, help)
		}
		type reply struct{ Outputs json.RawMessage }
		got, want := decode[reply](sh.piping(o.Example).run(o.Name+" - --json")), decode[reply](string(sh.Post(o.Name, o.Example).Body))
		if string(got.Outputs) != string(want.Outputs) {
			t.Errorf("%s gave %s, not %s", o.Name, got.Outputs, want.Outputs)
		}
	}
}

func TestOperands(t *testing.T) {
	sh := newShell(t, servertest.Options{})
	id := strings.TrimSpace(sh.run("put A.mtx --name stiffness"))
	sh.run("getrf A.mtx -o factors.npz")
	sh.run("getrf A.mtx -o factors.npz.gz")
	sh.run("add b.csv -o c.npz.gz")
	sh.write("stiffness", "[[2, 0], [0, 4]]")
	sh.write("k=2.json", "[2]")
	for line, want := range map[string]string{
		"gesv A.mtx b.csv":                                          "1 1",
		"gesv a=A.mtx b.csv":                                        "1 1",
		"gesv b=b.csv " + id:                                        "1 1",
		"gesv @stiffness -":                                         "1 1",
		"gesv stiffness b.csv":                                      "3 3",
		"getrs factors.npz b.csv":                                   "1 1",
		"getrs factors.npz.gz b.csv":                                "1 1",
		"gesv @stiffness c.npz.gz":                                  "1 1",
		"add b.csv --alpha k=2.json":                                "12 24",
		"add b.csv b.csv --alpha -1 beta=2":                         "6 12",
		"add two.csv --decimal comma":                               "1.5 2.5",
		"gemm two.csv - a.sep=comma":                                "66 72",
		"map --expr a*s+y b.csv s=-2 y=-":                           "-6,0 -18,-12",
		"concat z=b.csv y=two.csv decimal=,":                        "6 12 1.5 2.5",
		"view A.mtx --index 1,::-1":                                 "10 2",
		"reduce @stiffness --reduction max":                         "10",
		"potrf A.mtx --outputs info --on_error=continue --shift -5": "1",
	} {
		sh.piping("[6, 12]").expect(line, want)
	}
	if got := sh.try("gesv A.mtx b.csv").stderr; !strings.HasPrefix(got, "linalg: warning: b.csv: ") || !strings.Contains(got, "load") {
		t.Errorf("the warning is %q", got)
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	sh := newShell(t, servertest.Options{})
	one := array.Array{Spec: array.NewSpec(array.Float64, 1, 1), Data: make([]byte, 8)}
	for name, members := range map[string]string{"Ab.npz": "A b", "sparse.npz": "indices indptr format shape data"} {
		var arrays []array.Named
		for member := range strings.FieldsSeq(members) {
			arrays = append(arrays, array.Named{Name: member, Array: one})
		}
		var archive strings.Builder
		must(0, codec.WriteNPZ(&archive, arrays))
		sh.write(name, archive.String())
	}
	sh.expectFailure("gesv Ab.npz", exitUsage, "needs the operand a, and has A from Ab.npz, b from Ab.npz")
	sh.expectFailure("gesv sparse.npz b.csv", exitFailed, "SciPy sparse matrix")
	sh.expectFailure("put sparse.npz", exitFailed, "a SciPy sparse matrix")
	sh.expectFailure("inv A.mtx -o shift=0.1.csv", exitUsage, "start with ./")
	sh.expectFailure("solve A.mtx b.csv", exitUsage, "gesv")
	sh.expectFailure("gesv A.mtx b=", exitUsage, "an operand is empty")
	sh.run("getrf A.mtx -o factors.npz.gz")
	sh.write("cut.npz.gz", read("factors.npz.gz")[:len(read("factors.npz.gz"))-20])
	sh.expectFailure("getrs cut.npz.gz b.csv", exitFailed, "cut.npz.gz: unexpected EOF")
}

func TestOutputs(t *testing.T) {
	sh := newShell(t, servertest.Options{})
	for _, format := range []string{"npy", "npz", "csv", "mtx"} {
		sh.run("potrf A.mtx -o L." + format)
		if want := string(sh.Post("potrf?format="+format, read("A.mtx")).Body); read("L."+format) != want {
			t.Errorf("the %s file is %q, and the server's is %q", format, read("L."+format), want)
		}
	}
	sh.run("gesv A.mtx b.csv -o x=x.JSON.gz -o sign=sign.txt --format json")
	sh.expect("add x.JSON.gz", "1 1")
	sh.expect("reduce sign.txt --reduction sum", "1")
	sh.expect("potrf A.mtx -o /dev/null --format npy", "")
	if outputs := decode[map[string]any](sh.run("getrf A.mtx")); len(outputs) != 2 || outputs["piv"] == nil {
		t.Errorf("several outputs are %v", outputs)
	}

	sh.write("target.csv", "earlier")
	must(0, os.Symlink("target.csv", "link.csv"))
	sh.run("gesv A.mtx b.csv -o link.csv")
	if mode := must(os.Stat("target.csv")).Mode(); read("target.csv") != "1\n1\n" || mode != 0o640 {
		t.Errorf("the link's target has %q and the mode %v", read("target.csv"), mode)
	}

	must(0, syscall.Mkfifo("pipe", 0o600))
	received := make(chan []byte)
	go func() { received <- must(os.ReadFile("pipe")) }()
	if sh.run("gesv A.mtx b.csv -o pipe"); string(<-received) != "1\n1\n" {
		t.Error("the pipe did not get the result")
	}

	// As after >>, which a rename would defeat.
	log := must(os.OpenFile("log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	defer log.Close()
	for range 2 {
		run(t.Context(), strings.Fields("gesv A.mtx b.csv -q -o /dev/stdout"), nil, log, os.Stderr)
	}
	if read("log") != "1\n1\n1\n1\n" {
		t.Errorf("standard output has %q", read("log"))
	}
}

func TestFailuresChangeNoFile(t *testing.T) {
	sh := newShell(t, servertest.Options{})
	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	closed.Close()
	sh.write("x.csv", "earlier")
	sh.write("\x1b[2J.csv", "1;x")
	before := files()
	for _, each := range []struct {
		line    string
		status  int
		message string
	}{
		{"gesv singular.csv b.csv -o x.csv", exitFailed, "singular.csv: gesv: the pivot"},
		{"gesv A.mtx two.csv -o new.npy", exitFailed, "b.sep=comma to the command"},
		{"gesv A.mtx absent.csv -o x.csv", exitFailed, "absent.csv is neither a file nor a stored matrix"},
		{"inv \x1b[2J.csv", exitFailed, `\x1b[2J.csv: `},
		{"inv - -o x.csv", exitFailed, "is empty"},
		{"getrf A.mtx -o lu=x.csv -o piv=/dev/full", exitFailed, "no space"},
		{"inv A.mtx -o absent/x.csv", exitFailed, "absent/x.csv cannot be written"},
		{"get absent -o x.csv", exitFailed, "linalg ls"},
		{"inv batch.json -o x.csv", exitUsage, "csv holds one matrix"},
		{"svd A.mtx -o x.csv", exitUsage, "the outputs are u, s, vh"},
		{"svd A.mtx -o u=x.csv -o s=./x.csv", exitUsage, "cannot both go"},
		{"svd A.mtx -o u=x.csv --outputs u,s", exitUsage, "s has nowhere to go"},
		{"svd A.mtx --name u", exitUsage, "a name for each of the outputs"},
		{"inv A.mtx -o x.txt", exitUsage, "shows no format"},
		{"inv A.mtx -o - --json", exitUsage, `"code":"usage"`},
		{"gesv A.mtx", exitUsage, "needs the operand b"},
		{"inv A.mtx b.csv", exitUsage, "too many"},
		{"inv A.mtx z=b.csv", exitUsage, "no operand or parameter z"},
		{"potrf A.mtx --uplo left", exitUsage, "lower, upper"},
		{"potrf A.mtx --device gpu7", exitUsage, "no gpu7"},
		{"potrf A.mtx --colour", exitUsage, "unknown flag"},
		{"gsev", exitUsage, "gesv"},
		{"inv A.mtx -o x.csv --url " + closed.Addr().String(), exitUnavailable, "LINALGD_URL"},
	} {
		sh.expectFailure(each.line, each.status, each.message)
	}
	sh.Set("cpu0", servertest.Fail, true)
	sh.expectFailure("gemm A.mtx A.mtx -o x.csv --json", exitServerFault, `"code":"device_error"`)
	if after := files(); !maps.Equal(before, after) {
		t.Errorf("the files are now %q", after)
	}
}

func TestStoredMatrices(t *testing.T) {
	sh := newShell(t, servertest.Options{DataDir: t.TempDir()})
	unnamed := strings.TrimSpace(sh.piping("1,5\n").run("put - --decimal comma"))
	sh.run("put A.mtx --name K --persist")
	sh.run("getrf K --name lu,piv")
	factor := strings.TrimSpace(sh.run("potrf K --store -o L.csv"))
	sh.expect("getrs lu piv b.csv", "1 1")
	sh.expect("potrs "+factor+" b.csv", "1 1")
	sh.expect("get "+factor, strings.Join(strings.Fields(read("L.csv")), " "))
	sh.expect("get "+unnamed, "1.5")
	if table := sh.run("ls K lu"); !strings.Contains(table, "on disk") || !strings.Contains(table, "until deleted") {
		t.Errorf("the list is\n%s", table)
	}
	sh.expect("__completeNoDesc rm p", "piv :4")
	sh.expect("__completeNoDesc getrs lu=l", "lu=lu :0")
	sh.expect("__completeNoDesc potrf --uplo=", "lower upper :4")
	sh.expectFailure("inv batch.json --name stack -o x.csv --json", exitFailed, "the result is stored on the server, but not written")
	for _, command := range []string{"get", "ls", "rm", "jobs", "cancel"} {
		if got := sh.runArgs(sh.Context(), command, ""); got.status != exitUsage || !strings.Contains(got.stderr, "is empty") {
			t.Errorf("%s of an empty name gave %+v", command, got)
		}
	}
	sh.expectFailure("rm lu absent piv K stack", exitFailed, `"absent"`)
	if left := decode[[]api.Matrix](sh.run("ls --json")); len(left) != 2 || left[0].ID != factor || left[1].ID != unnamed {
		t.Errorf("these are left: %+v", left)
	}
}

func TestAnAdminCancelsAJob(t *testing.T) {
	const alice, root = "alice-0123456789abcdef", "root-0123456789abcdef"
	sh := newShell(t, servertest.Options{Tokens: "alice " + alice + "\nroot " + root + " role=admin\n"})
	sh.expectFailure("ls", exitDenied, "LINALGD_TOKEN")
	t.Setenv("LINALGD_TOKEN", alice)
	sh.run("put A.mtx --name K")
	sh.expectFailure("cancel "+decode[api.Job](sh.run("inv K --json")).ID, exitFailed, "had already succeeded")
	sh.expectFailure("jobs --tenant root", exitDenied, "admin")
	sh.expectFailure("status --tenant root", exitDenied, "admin")
	if status := sh.run("status"); !strings.Contains(status, "healthy") || !strings.Contains(status, "alice") {
		t.Errorf("the status is\n%s", status)
	}

	sh.Set("cpu0", servertest.Hold, true)
	defer sh.Set("cpu0", servertest.Hold, false)
	ended := make(chan outcome)
	go func() { ended <- sh.try("gemm K K") }()
	servertest.Eventually(t, "the job runs", func() bool { return sh.Holding("cpu0") })
	t.Setenv("LINALGD_TOKEN", root)
	table := strings.Fields(sh.run("jobs --tenant * --state running,queued"))
	if len(table) < 11 || strings.Join(table[8:11], " ") != "alice running gemm" {
		t.Fatalf("the jobs are %q", table)
	}
	sh.run("cancel --tenant alice " + table[7])
	if got := <-ended; got.status != exitFailed || !strings.Contains(got.stderr, "cancelled") {
		t.Errorf("the cancelled command gave %+v", got)
	}
	status := decode[api.ClusterStatus](sh.run("status --tenant alice --json"))
	if len(status.Tenants) != 1 || status.Tenants[0].Matrices != 1 {
		t.Errorf("the tenants are %+v", status.Tenants)
	}
	sh.run("rm --tenant alice K")
	sh.expect("ls --tenant alice --json", "[]")
}
