package client

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	firstPause, maxPause = 20 * time.Millisecond, 2 * time.Second
	// maxAttemptCost is the most of Config.Patience that one attempt uses up, so a long job that meets a restart still runs again.
	maxAttemptCost = 10 * time.Second
)

// retry calls try until it succeeds or says not to try again, or until Config.Patience is used up.
func (c *Client) retry(ctx context.Context, try func() (again bool, err error)) error {
	var spent time.Duration
	for backoff := firstPause; ; backoff = min(2*backoff, maxPause) {
		began := time.Now()
		again, err := try()
		spent += min(time.Since(began), maxAttemptCost)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !again || spent >= c.config.Patience:
			return err
		}
		pause := backoff
		if refusal, ok := errors.AsType[*Error](err); ok {
			pause = max(pause, refusal.retryAfter)
		}
		// The jitter keeps clients that were refused together from coming back together.
		pause = min(pause+rand.N(pause/4), c.config.Patience-spent)
		spent += pause
		meterOf(ctx).noteRetry(err, pause)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// isTransient reports whether a request that met this error should be sent again.
func (c *Client) isTransient(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		statuses := []int{http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusServiceUnavailable}
		return refusal.Retryable && slices.Contains(statuses, refusal.Status)
	}
	if !errors.Is(err, ErrUnreachable) || !c.reached.Load() {
		return false
	}
	// A bad certificate, a TLS alert or a peer that does not speak HTTP will be the same next time.
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op != "remote error"
	}
	// net/http exports no error for a connection that was closed just as it was reused.
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), "closed idle connection")
}

// isFull reports whether the server lacks the memory, or the caller the quota, to store something.
func isFull(err error) bool {
	return errors.Is(err, ErrBusy) || errors.Is(err, ErrQuotaExceeded) || errors.Is(err, ErrTooLarge)
}
