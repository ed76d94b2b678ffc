package problem_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/linalgd/linalgd/internal/problem"
)

func TestLogHasEveryFieldThatIsSet(t *testing.T) {
	p := problem.New(problem.DeviceError, "broken").At(0, 3)
	p.InPlan, p.CUDA = true, &problem.Call{Library: "cublas", Call: "gemm", Status: "FAILED", StatusCode: 13}
	var line strings.Builder
	p.Log(slog.New(slog.NewJSONHandler(&line, nil)), "job failed")
	const want = `"level":"ERROR","msg":"job failed","status":500,"code":"device_error","detail":"broken","row":0,"column":3,` +
		`"cuda":{"library":"cublas","call":"gemm","status":"FAILED","status_code":13}}`
	if !strings.HasSuffix(line.String(), want+"\n") {
		t.Errorf("got %s", &line)
	}
}

func TestStatusNamesItsCauseOnlyIfThatDiffers(t *testing.T) {
	for cause, want := range map[string]string{
		"":                "FAILED",
		"FAILED":          "FAILED",
		"ILLEGAL_ADDRESS": "FAILED, caused by ILLEGAL_ADDRESS",
	} {
		call := problem.Call{Status: "FAILED", Cause: cause}
		if got := call.StatusWithCause(); got != want {
			t.Errorf("with the cause %q: got %q, want %q", cause, got, want)
		}
	}
}
