package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/client"
	"github.com/linalgd/linalgd/internal/problem"
)

// The exit statuses, which the help describes.
const (
	exitOK = iota
	exitFailed
	exitUsage
	exitDenied
	exitUnavailable
	exitServerFault
	exitInterrupted = 130
)

// usageError is a command line that is not valid.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// noneEmpty refuses an empty name or id, which is what a shell variable that is not set gives.
func noneEmpty(_ *cobra.Command, args []string) error {
	if slices.Contains(args, "") {
		return usagef("a name or id is empty")
	}
	return nil
}

// errorList is the failures of a command that goes on after one, as rm does.
type errorList []error

func (l errorList) Error() string { return errors.Join(l...).Error() }

// forEach calls do for every argument, unless the server or the token is what fails.
func forEach(args []string, do func(string) error) error {
	var failures errorList
	for _, arg := range args {
		if err := do(arg); err != nil {
			if failures = append(failures, err); exitStatus(err) == exitDenied || errors.Is(err, client.ErrUnreachable) {
				break
			}
		}
	}
	if failures == nil {
		return nil
	}
	return failures
}

func exitStatus(err error) int {
	refusal, isRefusal := errors.AsType[*client.Error](err)
	_, isUsage := errors.AsType[usageError](err)
	switch {
	// The last is a --device that does not exist.
	case isUsage, errors.Is(err, client.ErrBadRequest), isRefusal && refusal.Code == problem.NoDevice && !refusal.Retryable:
		return exitUsage
	case errors.Is(err, client.ErrUnreachable):
		return exitUnavailable
	case !isRefusal, errors.Is(err, client.ErrTimeout):
		return exitFailed
	case refusal.Status == http.StatusUnauthorized, refusal.Status == http.StatusForbidden:
		return exitDenied
	// A reply with no code is not linalgd's.
	case refusal.Code == "", refusal.Status == http.StatusServiceUnavailable, refusal.Status == http.StatusTooManyRequests,
		refusal.Status == http.StatusRequestTimeout:
		return exitUnavailable
	case refusal.Status >= http.StatusInternalServerError:
		return exitServerFault
	}
	return exitFailed
}

// report prints an error, and returns the exit status for it.
func (a *app) report(command *cobra.Command, err error) (status int) {
	if failures, ok := errors.AsType[errorList](err); ok {
		for _, failure := range failures {
			status = max(status, a.report(command, failure))
		}
		return status
	}
	p := a.explain(command, err)
	if a.json {
		_ = json.NewEncoder(a.stderr.file).Encode(p)
		return exitStatus(err)
	}
	lines := []string{"linalg: " + strings.TrimSpace(p.Detail)}
	if a.started {
		lines[0] = printable(lines[0])
	} else {
		// cobra's own messages have several lines.
		lines = strings.Split(strings.ReplaceAll(lines[0], "\t", "  "), "\n")
	}
	if p.Hint != "" {
		lines = append(lines, p.Hint)
	}
	a.stderr.println(lines...)
	return exitStatus(err)
}

// explain gives any error as a problem, in the terms of the command line.
func (a *app) explain(command *cobra.Command, err error) client.Problem {
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok {
		p := client.Problem{Code: "local", Title: "Command failed", Detail: err.Error()}
		switch exitStatus(err) {
		case exitUsage:
			p.Code, p.Title, p.Hint = "usage", "Command is not valid", "See `"+command.CommandPath()+" --help`."
		case exitUnavailable:
			p.Code, p.Title, p.Retryable = "unreachable", "Server cannot be reached", true
			p.Hint = "Start the server, or give its address in LINALGD_URL."
			if strings.Contains(p.Detail, "certificate") {
				p.Hint = "To trust a certificate of your own, name its file in SSL_CERT_FILE."
			}
		}
		return p
	}
	p := refusal.Problem
	p.Hint = forCommandLine(p.Hint)
	if p.Code == problem.Unauthorized {
		p.Hint = "Put your token in LINALGD_TOKEN."
	} else if p.Code == problem.BadFormat || p.Operand != "" {
		p.Detail = a.inputs.withFileName(p.Operand, p.Detail)
	}
	return p
}

// forCommandLine rewords a hint that was written for someone who makes the requests by hand. A query's parameters are written the same
// way here, and advice on curl or forms does not apply.
func forCommandLine(hint string) string {
	hint = strings.NewReplacer(
		"to the query", "to the command", "GET /v1/matrices lists", "`linalg ls` lists", "GET /v1/status lists", "`linalg status` lists",
	).Replace(hint)
	sentences := slices.DeleteFunc(strings.SplitAfter(hint, ". "), func(sentence string) bool {
		return strings.Contains(sentence, "curl") || strings.Contains(sentence, " a form.")
	})
	return strings.TrimSpace(strings.Join(sentences, ""))
}

// warn prints one of the server's warnings. With --json they are in the reply instead.
func (a *app) warn(w api.Warning) {
	if a.quiet || a.json {
		return
	}
	if w.Code == api.WarnSkipped {
		w.Detail = a.inputs.withFileName(w.Operand, w.Detail)
	}
	a.stderr.println("linalg: warning: " + w.Detail)
}
