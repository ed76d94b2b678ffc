package handlers

import (
	"io"
	"net/http"

	"github.com/linalgd/linalgd"
	"github.com/linalgd/linalgd/internal/array"
	"github.com/linalgd/linalgd/internal/array/codec"
	"github.com/linalgd/linalgd/internal/compute/plan"
	"github.com/linalgd/linalgd/internal/platform/version"
	"github.com/linalgd/linalgd/internal/server/request"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

// info serves GET /v1/info: the operations, the limits and the caller's quota.
func (h *handler) info(w http.ResponseWriter, r *http.Request) {
	var ops []string
	signatures := map[string]any{}
	for _, o := range h.ops {
		ops = append(ops, o.Name)
		signatures[o.Name] = map[string][]string{
			"operands": o.Operands[:o.Required], "optional_operands": o.Operands[o.Required:], "parameters": request.Params(o).Names(),
			"outputs": o.Outputs, "optional_outputs": append([]string{}, o.Findings...),
		}
	}
	var deviceMemory int64
	for _, d := range h.Pool.Devices() {
		deviceMemory = max(deviceMemory, d.MemoryLimit)
	}
	caller := tenantOf(r)
	share := func(resource tenant.Resource) map[string]any {
		if most := caller.Quota()[resource]; most > 0 {
			return map[string]any{"used": caller.Used(resource), "quota": most}
		}
		return map[string]any{"used": caller.Used(resource)}
	}
	writeOK(w, map[string]any{
		"version": version.Number, "ops": ops, "signatures": signatures, "dtypes": array.FloatTypes(), "formats": codec.Formats(),
		"limits": map[string]int64{
			"host_memory_bytes": h.Host.Size(), "device_memory_bytes": deviceMemory, "stored_bytes": h.Store.Limit(),
			"stored_matrices": int64(h.Store.MaxMatrices()), "steps": plan.MaxSteps, "jobs": int64(h.Runner.MaxJobs()),
			"body_bytes": h.Limits.Body, "decompressed_bytes": h.Limits.Decompressed, "header_bytes": MaxHeaderBytes,
			"parts": maxFormParts, "json_depth": array.MaxAxes, "connections": int64(h.Limits.Connections), "upload_bytes_per_second": h.Limits.UploadRate,
		},
		"persistence": h.Store.Persists(),
		"tenant":      map[string]any{"name": caller.Name, "bytes": share(tenant.Bytes), "jobs": share(tenant.Jobs), "matrices": share(tenant.Matrices)},
	})
}

// openAPI serves GET /openapi.yaml.
func openAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = io.WriteString(w, linalgd.OpenAPI())
}
