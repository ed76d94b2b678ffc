package problem

import "net/http"

// Code is the stable name of a kind of failure.
type Code string

// The codes, as docs/errors.md describes them: the name, the HTTP status, the title, and whether a retry may succeed.
var (
	BadFormat           = define("bad_format", http.StatusBadRequest, "Data cannot be read", false)
	BadRequest          = define("bad_request", http.StatusBadRequest, "Request is not valid", false)
	Unauthorized        = define("unauthorized", http.StatusUnauthorized, "Token is missing or not valid", false)
	Forbidden           = define("forbidden", http.StatusForbidden, "Request is not allowed", false)
	NotFound            = define("not_found", http.StatusNotFound, "Not found", false)
	MethodNotAllowed    = define("method_not_allowed", http.StatusMethodNotAllowed, "Method is not allowed", false)
	NotAcceptable       = define("not_acceptable", http.StatusNotAcceptable, "No format is acceptable", false)
	Stalled             = define("stalled", http.StatusRequestTimeout, "Upload stalled", true)
	NotReady            = define("not_ready", http.StatusConflict, "Matrix is not complete", true)
	Conflict            = define("conflict", http.StatusConflict, "Request conflicts with an earlier one", false)
	Gone                = define("gone", http.StatusGone, "Lost in a restart", false)
	PreconditionFailed  = define("precondition_failed", http.StatusPreconditionFailed, "If-Match names other data", false)
	BadRange            = define("bad_range", http.StatusRequestedRangeNotSatisfiable, "Range is outside the data", false)
	TooLarge            = define("too_large", http.StatusRequestEntityTooLarge, "Job is too large for this server", false)
	ShapeMismatch       = define("shape_mismatch", http.StatusUnprocessableEntity, "Shapes do not fit the operation", false)
	NonFinite           = define("non_finite", http.StatusUnprocessableEntity, "Matrix holds NaN or Inf", false)
	NotSymmetric        = define("not_symmetric", http.StatusUnprocessableEntity, "Matrix is not symmetric", false)
	NotPositiveDefinite = define("not_positive_definite", http.StatusUnprocessableEntity, "Matrix is not positive definite", false)
	Singular            = define("singular", http.StatusUnprocessableEntity, "Matrix is singular", false)
	NotConverged        = define("not_converged", http.StatusUnprocessableEntity, "Iteration did not converge", false)
	BadPivots           = define("bad_pivots", http.StatusUnprocessableEntity, "Pivots are not valid", false)
	IndexOutOfRange     = define("index_out_of_range", http.StatusUnprocessableEntity, "Index is out of range", false)
	QuotaExceeded       = define("quota_exceeded", http.StatusTooManyRequests, "Quota is used up", true)
	Cancelled           = define("cancelled", statusClientClosed, "Job was cancelled", false)
	DeviceError         = define("device_error", http.StatusInternalServerError, "Device failed", true)
	VerificationFailed  = define("verification_failed", http.StatusInternalServerError, "Result failed its check", true)
	Damaged             = define("damaged", http.StatusInternalServerError, "Persisted matrix is damaged", false)
	DiskError           = define("disk_error", http.StatusInternalServerError, "Disk failed", true)
	DiskFull            = define("disk_full", http.StatusInsufficientStorage, "Disk is full", true)
	Internal            = define("internal", http.StatusInternalServerError, "Internal error", false)
	NotInstalled        = define("not_installed", http.StatusNotImplemented, "Library is not installed", false)
	Busy                = define("busy", http.StatusServiceUnavailable, "Server is busy", true)
	NoDevice            = define("no_device", http.StatusServiceUnavailable, "No device can take the job", true)
	Draining            = define("draining", http.StatusServiceUnavailable, "Server is stopping", true)
	Unavailable         = define("unavailable", http.StatusServiceUnavailable, "Replica cannot be reached", true)
	Timeout             = define("timeout", http.StatusGatewayTimeout, "Job ran out of time", false)
)

// statusClientClosed is the status that proxies log for a client that hung up.
const statusClientClosed = 499

type kind struct {
	status    int
	title     string
	retryable bool
}

// kinds is complete once the package has been initialized.
var kinds = map[Code]kind{}

func define(code Code, status int, title string, retryable bool) Code {
	kinds[code] = kind{status, title, retryable}
	return code
}

// Codes returns every code with its HTTP status.
func Codes() map[Code]int {
	statuses := make(map[Code]int, len(kinds))
	for code, k := range kinds {
		statuses[code] = k.status
	}
	return statuses
}
