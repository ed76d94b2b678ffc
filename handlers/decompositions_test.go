package handlers_test

import (
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/testing/servertest"
)

func TestAFallbackIsRecordedAndCounted(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	// Its two columns are equal, so CholeskyQR gives way.
	reply := s.PostForm("lstsq?outputs=rank", "a", strings.Repeat("1 1\n", 1024), "b", strings.Repeat("2\n", 1024))
	fallbacks := reply.Job().Steps[0].Fallbacks
	if len(fallbacks) != 1 || fallbacks[0].Method != "cholesky_qr" || !strings.Contains(reply.Outputs(), `"data":1}`) {
		t.Errorf("got %s", reply.Body)
	}
	if got := s.Metric(`linalgd_fallbacks_total{device="cpu0",method="cholesky_qr",op="lstsq",reason="unsuited"}`); got != 1 {
		t.Errorf("the metric is %v", got)
	}
}

func TestAComplexDecompositionSaysWhatToInstall(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	reply := s.Post("svd", `{"a": {"data": [[1]], "imag": [[1]]}}`)
	if why := reply.Problem(); why.Code != problem.NotInstalled || !strings.Contains(why.Hint, "libopenblas") {
		t.Errorf("got %s", reply.Body)
	}
}
