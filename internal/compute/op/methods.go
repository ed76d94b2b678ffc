package op

import (
	"errors"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// Method is one of several ways to compute the same thing. Its name goes in the job's record if it gives way to the next.
type Method struct {
	Name string
	Run  func() error
}

// ErrUnsuited is what a fast method returns for a matrix on which it would not be accurate.
var ErrUnsuited = errors.New("the method does not suit the matrix")

// Try runs methods until one succeeds. A method gives way to the next if it is unsuited, does not converge or fails its check. Its
// memory is then freed, and what it has recorded is forgotten. If all give way, the error is that of the first that was not unsuited.
func (x *Exec) Try(methods ...Method) error {
	first := ErrUnsuited
	for i, method := range methods {
		releaseAll, before, checks := x.Scope(), *x, x.run.Checks
		x.methodsLeft += len(methods) - 1 - i
		err := method.Run()
		x.methodsLeft = before.methodsLeft
		reason, detail := fallbackReason(err)
		if reason == "" {
			return err
		}
		if errors.Is(first, ErrUnsuited) {
			first = err
		}
		releaseAll()
		x.warnings, x.residual, x.unchecked, x.run.Checks = before.warnings, before.residual, before.unchecked, checks
		if i+1 < len(methods) {
			x.run.countFallback(method.Name, reason, detail)
		}
	}
	return first
}

// HasNextMethod reports whether another method would be tried if the one that is running gave way.
func (x *Exec) HasNextMethod() bool { return x.methodsLeft > 0 }

// fallbackReason is empty for success, and for an error that another method would meet too.
func fallbackReason(err error) (reason, detail string) {
	if err == nil {
		return "", ""
	}
	if errors.Is(err, ErrUnsuited) {
		return api.FallbackUnsuited, ""
	}
	why := problem.From(err)
	reasons := map[problem.Code]string{problem.NotConverged: api.FallbackNotConverged, problem.VerificationFailed: api.FallbackFailedCheck}
	return reasons[why.Code], why.Detail
}
