package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/linalgd/linalgd/internal/platform/version"
)

const (
	// grace is how long a cancelled call still waits for a reply that says what was stored, and then for that to be deleted.
	grace = 3 * time.Second
	// maxWait is the server's limit on the parameter wait, in seconds.
	maxWait = "50"
)

// replyHandler reads a successful reply, which its caller closes.
type replyHandler func(*http.Response) error

// request is one HTTP request, which may be sent several times.
type request struct {
	method, path  string
	query, header map[string]string
	body          body
	read          replyHandler
	// carriesArrays counts its bytes as progress.
	carriesArrays bool
	// createsMatrices makes a call that is cancelled after sending it wait for the reply, to learn what must be deleted.
	createsMatrices bool
	// failsWhenFull is for a caller that has another way if memory or quota is short.
	failsWhenFull bool
	// findEffect, if set, is asked before the request is repeated after a lost reply. If that one took effect, it is not repeated.
	findEffect func() (found bool, err error)

	// lostReply is set once it has been sent and the server's answer has not come, so that it may or may not have taken effect.
	lostReply bool
}

func jsonBody(value any) body {
	// The callers' types all have a JSON form.
	text, _ := json.Marshal(value)
	return body{{data: text}}
}

func readJSON(into any) replyHandler {
	return func(reply *http.Response) error {
		text, err := io.ReadAll(reply.Body)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, into); err != nil {
			return fmt.Errorf("the reply to %s is not linalgd's: %w", reply.Request.URL.Redacted(), err)
		}
		return nil
	}
}

// fetch makes a request with no body, whose reply is JSON.
func fetch[T any](ctx context.Context, c *Client, method, path string, query map[string]string) (value T, err error) {
	err = c.do(ctx, &request{method: method, path: path, query: query, read: readJSON(&value)})
	return value, err
}

// do sends a request until it succeeds, fails for good, or has used up Config.Patience.
func (c *Client) do(ctx context.Context, r *request) error {
	return c.retry(ctx, func() (again bool, err error) {
		if r.lostReply && r.findEffect != nil {
			if found, err := r.findEffect(); found || err != nil {
				return c.isTransient(err), err
			}
		}
		err = c.exchange(ctx, r)
		r.lostReply = r.lostReply || errors.Is(err, ErrUnreachable) || errors.Is(err, ErrUnavailable)
		return c.isTransient(err) && (!r.failsWhenFull || !isFull(err)), err
	})
}

// exchange sends a request once, and reads the reply.
func (c *Client) exchange(ctx context.Context, r *request) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	var sent, received counter
	if r.carriesArrays {
		m := meterOf(ctx)
		sent.shared, received.shared = &m.sent, &m.received
	}
	content := &bodyReader{ctx: ctx, rest: r.body, count: sent.add}
	own, cancel := context.WithCancel(context.WithoutCancel(ctx))
	delay := time.Duration(0)
	if r.createsMatrices {
		delay = grace
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(delay, cancel) })()
	defer func() {
		// Cancelling ends any write in progress, which Close then waits for.
		cancel()
		content.Close()
		if content.fileErr != nil {
			err = content.fileErr
		}
		if err != nil {
			sent.undo()
			received.undo()
		}
	}()

	message, err := c.newMessage(own, r, content)
	if err != nil {
		return err
	}
	reply, err := c.http.Do(message)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return c.unreachable(failed.Err)
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusMultipleChoices {
		return c.replyError(reply)
	}
	metered := &replyReader{ReadCloser: reply.Body, count: received.add}
	if reply.Body = metered; r.read != nil {
		err = r.read(reply)
	}
	if err == nil {
		// Only a reply that has been read to its end is known to be whole, and leaves its connection fit for reuse.
		_, err = io.Copy(io.Discard, metered)
	}
	if metered.err != nil {
		return c.unreachable(metered.err)
	}
	return err
}

func (c *Client) newMessage(ctx context.Context, r *request, content *bodyReader) (*http.Request, error) {
	query := url.Values{}
	for name, value := range r.query {
		query.Set(name, value)
	}
	if c.tenant != "" {
		query.Set("tenant", c.tenant)
	}
	message, err := http.NewRequestWithContext(ctx, r.method, c.config.URL+r.path, nil)
	if err != nil {
		return nil, err
	}
	message.URL.RawQuery = query.Encode()
	if size := r.body.size(); size > 0 {
		message.Body, message.ContentLength = content, size
	}
	message.Header.Set("User-Agent", "linalgd-go/"+version.Number)
	if c.config.Token != "" {
		message.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	for name, value := range r.header {
		message.Header.Set(name, value)
	}
	return message, nil
}

func (c *Client) unreachable(cause error) error {
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, c.config.URL, cause)
}

// replyReader remembers the error of a broken connection, which a decoder would report as bad data.
type replyReader struct {
	io.ReadCloser
	count func(bytes int64)
	err   error
}

func (r *replyReader) Read(into []byte) (int, error) {
	n, err := r.ReadCloser.Read(into)
	r.count(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
