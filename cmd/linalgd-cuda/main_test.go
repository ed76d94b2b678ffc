//go:build cuda

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/codec"
	"github.com/linalgd/linalgd/internal/device"
	"github.com/linalgd/linalgd/internal/device/cuda"
	"github.com/linalgd/linalgd/internal/matrix"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/reference"
	"github.com/linalgd/linalgd/internal/servertest"
	"github.com/linalgd/linalgd/internal/worker"
)

// No request can make the libraries fail, so the tests' worker spoils the arguments of Potrf at these orders.
const badStride, badBLAS, noMemory, illegalWrite = 13, 14, 15, 16

type spoiltDevice struct{ device.Device }

func (d spoiltDevice) NewStream() (device.Stream, error) {
	s, err := d.Device.NewStream()
	return spoiltStream{s}, err
}

type spoiltStream struct{ device.Stream }

func (s spoiltStream) Potrf(a device.View, info *int) {
	narrow := a
	narrow.Stride = 1
	switch a.Rows {
	case badStride:
		a = narrow
	case badBLAS:
		s.Gemm(1, a.Matrix(), a.Matrix(), 0, narrow)
	case noMemory:
		s.Alloc(1 << 40)
	case illegalWrite:
		s.Fill(a.Slice(1<<40, 0, a.Rows, a.Cols), device.Whole, 1)
	}
	s.Stream.Potrf(a, info)
}

func TestMain(m *testing.M) {
	servertest.Main(m, func(string) worker.Backend {
		return worker.Backend{Count: cuda.Count, Open: func(ordinal int, shared []byte, report func(error)) (device.Device, error) {
			card, err := cuda.Open(ordinal, shared, report)
			return spoiltDevice{card}, err
		}}
	})
}

func identity(n int, scale float64) string {
	return servertest.NPY(reference.Identity(n, complex(scale, 0)).Array(matrix.Float64, false))
}

// provoke checks that a failure is whole in the reply, the log and the metric, and that the device serves afterwards.
func provoke(t *testing.T, s *servertest.Server, n int) problem.Problem {
	reply := s.Post("potrf", identity(n, 4))
	p := reply.Problem()
	if p.CUDA == nil || p.Device != "gpu0" || p.Stream == nil || p.Hint == "" || !reply.LoggedOnce(s.Log) {
		t.Fatalf("got %s", reply.Body)
	}
	series := fmt.Sprintf(`linalgd_kernel_errors_total{call=%q,code=%q,device="gpu0",library=%q,op="potrf",status=%q}`, p.CUDA.Call, p.Code, p.CUDA.Library, p.CUDA.Status)
	if s.Metric(series) != 1 {
		t.Errorf("%s is not 1", series)
	}
	t.Logf("reply:  %slog:    %v\nmetric: %s 1", reply.Body, s.Log.Lines("job", p.Job)[0], series)
	if after := s.Post("potrf", identity(20, 4)); string(after.Body) != identity(20, 2) {
		t.Errorf("the next job gave %d %q", after.Status, after.Body)
	}
	return p
}

func TestRealStatusesAreReportedWhole(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0"}})
	for n, want := range map[int]string{
		badStride: "500 cusolver cusolverDnXpotrf CUSOLVER_STATUS_INVALID_VALUE 3 map[dtype:float64 lda:1 n:13 uplo:lower]",
		badBLAS:   "500 cublas cublasDgemm_64 CUBLAS_STATUS_INVALID_VALUE 7 map[k:14 lda:14 ldb:14 ldc:1 m:14 n:14 transa:0 transb:0]",
		noMemory:  "503 cuda cuMemAllocAsync CUDA_ERROR_OUT_OF_MEMORY 2 map[bytes:1.099511627776e+12]",
	} {
		p := provoke(t, s, n)
		if got := fmt.Sprintf("%d %s %s %s %d %v", p.Status, p.CUDA.Library, p.CUDA.Call, p.CUDA.Status, p.CUDA.StatusCode, p.CUDA.Args); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if restarts := s.Device("gpu0").Restarts; restarts != 0 {
		t.Errorf("errors that are not sticky cost %d restarts", restarts)
	}
}

// Which call meets the fault first is a race. Whichever does, the cause and the guilty kernel are named.
func TestIllegalAddressIsNamedAndCostsOneRestart(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0"}})
	p := provoke(t, s, illegalWrite)
	if after := fmt.Sprint(p.CUDA.Args["after"]); p.CUDA.Cause != "CUDA_ERROR_ILLEGAL_ADDRESS" || !strings.Contains(after, "fill") || s.Device("gpu0").Restarts != 1 {
		t.Errorf("got %+v and %+v", p.CUDA, s.Device("gpu0"))
	}
}

func TestProductWithOverTwoBillionEntries(t *testing.T) {
	const n = 46341
	s := servertest.Start(t, servertest.Options{Devices: []string{"gpu0"}, HostMemory: 9 << 30, DeviceMemory: 9 << 30})
	ones := func(rows, cols int) matrix.Array {
		return reference.Build(rows, cols, func(int, int) complex128 { return 1 }).Array(matrix.Float32, false)
	}
	var body bytes.Buffer
	if err := codec.WriteNPZ(&body, []matrix.Named{{Name: "a", Array: ones(n, 1)}, {Name: "b", Array: ones(1, n)}}); err != nil {
		t.Fatal(err)
	}
	reply, err := http.Post(s.URL+"/v1/gemm", "", &body)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusRequestEntityTooLarge {
		t.Skip("the card is too small")
	}
	file := bufio.NewReader(reply.Body)
	if header, _ := file.ReadString('\n'); !strings.Contains(header, "(46341, 46341)") {
		t.Fatalf("got %d %q", reply.StatusCode, header)
	}
	want, row := ones(1, n).Data, make([]byte, 4*n)
	for i := range n {
		if _, err := io.ReadFull(file, row); err != nil || !bytes.Equal(row, want) {
			t.Fatalf("row %d is wrong, or %v", i, err)
		}
	}
}
