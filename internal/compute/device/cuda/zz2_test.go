//go:build cuda

package cuda

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"gorgonia.org/cu"

	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/compute/device"
	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/kernels/all"
)

type zzSpan struct{ name string; a, b cu.Event; q device.Queue }
type zzProf struct { *stream; spans []zzSpan; host map[string]float64; q device.Queue; pool []cu.Event; used int }
func (s *zzProf) ev() cu.Event { if s.used == len(s.pool) { e, _ := cu.MakeEvent(cu.DefaultEvent); s.pool = append(s.pool, e) }; e := s.pool[s.used]; s.used++; e.Record(s.queue); return e }
func (s *zzProf) t(name string, f func()) { if s.q == device.LookAheadQueue { f(); return }; a := s.ev(); b := time.Now(); f(); s.host[name] += time.Since(b).Seconds()*1e3; s.spans = append(s.spans, zzSpan{name, a, s.ev(), s.q}) }
func (s *zzProf) UseQueue(q device.Queue) { s.q = q; s.stream.UseQueue(q) }
func (s *zzProf) Gemm(al complex128, a, b device.Matrix, be complex128, c device.View) { n := "gemm"; _, k := a.Dims(); if k <= 512 { n = "gemm512" } else if a.View.Buffer == b.View.Buffer { n = "syrk" }; s.t(n, func() { s.stream.Gemm(al, a, b, be, c) }) }
func (s *zzProf) Trsm(a device.Matrix, p device.Part, b device.View) { s.t("trsm", func() { s.stream.Trsm(a, p, b) }) }
func (s *zzProf) TrsmRight(a device.Matrix, p device.Part, b device.View) { s.t("trsmR", func() { s.stream.TrsmRight(a, p, b) }) }
func (s *zzProf) Potrf(a device.View, i *int) { s.t("potrf", func() { s.stream.Potrf(a, i) }) }
func (s *zzProf) Laswp(a device.Matrix, p device.View) { s.t("laswp", func() { s.stream.Laswp(a, p) }) }
func (s *zzProf) MultiplyProbe(y device.View, t device.Term, x device.View) { s.t("probe", func() { s.stream.MultiplyProbe(y, t, x) }) }
func (s *zzProf) Geam(d device.View, al complex128, a device.Matrix, be complex128, b device.Matrix) { s.t("geam", func() { s.stream.Geam(d, al, a, be, b) }) }
func (s *zzProf) Fill(d device.View, p device.Part, v float64) { s.t("fill", func() { s.stream.Fill(d, p, v) }) }
func (s *zzProf) FindAsymmetry(a device.View, sh, t float64, o *device.Position) { s.t("asym", func() { s.stream.FindAsymmetry(a, sh, t, o) }) }
func (s *zzProf) UploadTile(d device.View, src []byte, st int) { s.t("UP", func() { s.stream.UploadTile(d, src, st) }) }
func (s *zzProf) DownloadTile(d []byte, st int, src device.View) { s.t("DOWN", func() { s.stream.DownloadTile(d, st, src) }) }
func (s *zzProf) Alloc(b int64) (r device.Buffer) { t := time.Now(); r = s.stream.Alloc(b); s.host["alloc"] += time.Since(t).Seconds()*1e3; return }

func TestZZOut(t *testing.T) {
	n := 40960
	size := n * n * 8
	shared, _ := unix.Mmap(-1, 0, 2*size+slabBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_SHARED)
	t0 := time.Now()
	var wg sync.WaitGroup
	for i := range 16 { wg.Go(func() { p := shared[i*(size/8):][:size/8]; unix.Madvise(p, 23) }) }
	wg.Wait()
	d, err := open(0, shared, func(err error) { panic(err) }, chooseFeatures)
	if err != nil { t.Fatal(err) }
	for i := range d.pinner.slabs { if f := d.inBackground(func() *problem.Call { return d.pinner.pin(d, i) }); f != nil { t.Fatal(f) } }
	fmt.Println("pinned", time.Since(t0))
	runtime.LockOSThread()
	st, _ := d.NewStream(); s := st.(*stream)
	a := zzMatrix(t, s, array.Float64, n, false)
	v := device.NewView(a.Buffer, array.Float64, n, n)
	s.Symmetrize(v); s.Download(shared[:size], v); s.Sync()
	tm := func(name string, flops float64, f func()) { f(); s.Sync(); b := time.Now(); f(); f(); s.Sync(); e := time.Since(b).Seconds()/2; fmt.Printf("%s %.2fms %.1fTF; ", name, e*1e3, flops/e/1e12) }
	if os.Getenv("MICRO") != "" {
		T, w := 4096, 12288
		tile := v.Slice(30000, 30000, T, T); s.AddDiagonal(tile, 5000, true); tile.Stride = n
		X, D := v.Slice(0, 0, T, w), v.Slice(8192, 0, w, w)
		tf := float64(T*T*w)
		tm("trsmLT", tf, func() { s.Trsm(tile.Matrix().T(), device.Lower, X) })
		tm("trsmLN", tf, func() { s.Trsm(tile.Matrix(), device.Lower, X) })
		tm("trsmRN", tf, func() { s.TrsmRight(tile.Matrix(), device.Upper, v.Slice(0, 0, w, T)) })
		for _, r := range []int{1024, 512, 256} { tm(fmt.Sprint("trsmLT", r), float64(r*r*w), func() { s.Trsm(tile.Slice(0, 0, r, r).Matrix().T(), device.Lower, X.Slice(0, 0, r, w)) }) }
		X = v.Slice(0, 16384, T, w)
		tm("gemmTN", 2*tf, func() { s.Gemm(-1, tile.Matrix().T(), X.Matrix(), 1, D.Slice(0, 0, T, w)) })
		tm("gemmNN", 2*tf, func() { s.Gemm(-1, tile.Matrix(), X.Matrix(), 1, D.Slice(0, 0, T, w)) })
		for _, k := range []int{512, 1024, 1536, 2048} { tm(fmt.Sprint("strips", k), float64(T*w*w), func() { for c := 0; c < w; c += k { s.Gemm(-1, X.Slice(0, 0, T, c+k).Matrix().T(), X.Slice(0, c, T, k).Matrix(), 1, D.Slice(0, c, c+k, k)) } }) }
		fmt.Println()
	}
	s.Free(a.Buffer); s.Sync()
	prof := &zzProf{stream: s}
	for _, spec := range strings.Fields(os.Getenv("OUT_")) {
		f := strings.Split(spec, ",")
		params := map[string]string{}
		var str device.Stream = s
		var set []string
		if f[0] == "potrf" { params["shift"] = "700" }
		for _, kv := range f[1:] { if k, v, ok := strings.Cut(kv, "="); ok && k[0] < 'a' { os.Setenv("ZZ_"+k, v); set = append(set, "ZZ_"+k) } else if ok { params[k] = v } else { str = prof } }
		inputs := map[string]plan.Input{"a": {Array: array.Array{Spec: a.Spec, Data: shared[:size]}}}
		def := plan.Single(f[0], inputs, params, []string{map[string]string{"potrf": "factor", "getrf": "lu"}[f[0]]})
		def.Staged, def.Budget = true, int64(n*12288*8+(1<<30)+(1<<29)+(1<<30))
		c, err := plan.Compile(all.Ops(), def, inputs)
		if err != nil { t.Fatal(err) }
		env := plan.Environment{Stream: str, Inputs: inputs, Outputs: []plan.Output{{Data: shared[size:][:size]}}, HostWorkspace: shared[2*size:]}
		fmt.Println("==", spec)
		total := 0.0
		for i := range c.Work().Stages(def.Budget, op.Emulation{}) {
			def.Stage = i
			c, _ := plan.Compile(all.Ops(), def, inputs)
			prof.spans, prof.used, prof.host = nil, 0, map[string]float64{}
			b := time.Now()
			run, err := c.Execute(t.Context(), env)
			if err != nil { t.Fatal(err) }
			ms := time.Since(b).Seconds()*1e3; total += ms
			fmt.Printf("%d: %.0f (up %.0f down %.0f)", i, ms, run.Timing.ToDevice, run.Timing.ToHost)
			if i == 1 { fmt.Print(*run.Steps[0].Tiles) }
			sum, gaps := map[string]float64{}, ""
			var last *zzSpan
			for j, sp := range prof.spans { e, _ := sp.a.Elapsed(sp.b); sum[sp.name] += e
				if sp.q == device.MainQueue { if last != nil { if g, _ := last.b.Elapsed(sp.a); g > 2.5 { gaps += fmt.Sprintf(" %.0f", g) } }; last = &prof.spans[j] } }
			for _, k := range slices.Sorted(maps.Keys(sum)) { fmt.Printf(" %s=%.0f/%.0f", k, sum[k], prof.host[k]) }
			if str == prof { fmt.Printf(" alloc=%.0f gaps%s\n", prof.host["alloc"], gaps[:min(150, len(gaps))]) } else { fmt.Print("; ") }
		}
		fmt.Printf("total %.0f\n", total)
		for _, k := range set { os.Unsetenv(k) }
	}
	if os.Getenv("BARE") != "" {
		for _, n := range []int{40960, 65536} {
			a := zzMatrix(t, s, array.Float64, n, true); v := device.NewView(a.Buffer, array.Float64, n, n); var info int
			s.Sync(); b := time.Now(); s.Potrf(v, &info); err := s.Sync(); fmt.Println("bare potrf", n, time.Since(b), err, info)
			s.Free(a.Buffer)
			a = zzMatrix(t, s, array.Float64, n, false); v = device.NewView(a.Buffer, array.Float64, n, n)
			s.Sync(); b = time.Now(); s.Getrf(v, make([]int, n), &info); err = s.Sync(); fmt.Println("bare getrf", n, time.Since(b), err, info)
			s.Free(a.Buffer)
		}
	}
}
