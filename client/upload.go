package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
)

// Put stores an array or a [File]. params may be nil, or have name, persist, ttl or device, and for a file those of CSV. With name,
// persist or ttl, the matrix outlasts its handle.
func (c *Client) Put(ctx context.Context, value any, params Args) (*Handle, error) {
	ctx, stop := c.watch(ctx)
	defer stop()
	operand, err := parseArgs(Args{"a": value}, nil)
	if err != nil {
		return nil, err
	} else if len(operand.arrays)+len(operand.files) == 0 {
		return nil, newError(problem.BadRequest, "Put takes an array or a File, not a %T", value)
	}
	operand.findLargeNPY()
	query, err := parseParams(params)
	if err != nil {
		return nil, err
	}
	life := c.setLifetime(query)
	var stored api.Matrix
	err = c.transact(ctx, func(a *attempt) (err error) {
		// An upload in parts gets its id before its bytes are sent, so a lost reply cannot leave a file on the server's disk for ever.
		if l, ok := operand.arrays["a"]; ok && (l.isLarge() || isTrue(query["persist"])) {
			stored, err = c.putInParts(ctx, a, l, query)
		} else {
			stored, err = c.putWhole(ctx, a, operand.inline()["a"], query)
		}
		// A name that has moved cannot be moved back, so then it is too late to cancel.
		if err == nil && stored.Name == "" {
			err = ctx.Err()
		}
		if err == nil {
			a.matrices = nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	c.warn(stored.Warnings)
	return c.adopt(ctx, life, map[string]api.Matrix{"a": stored})["a"], nil
}

func (c *Client) putWhole(ctx context.Context, a *attempt, content body, query map[string]string) (stored api.Matrix, err error) {
	// Only an upload in parts is copied to a device as it arrives.
	query = without(query, "device")
	meterOf(ctx).toSend.Add(content.size())
	err = c.do(ctx, &request{
		method: http.MethodPost, path: "/v1/matrices", query: query, body: content, read: readJSON(&stored),
		carriesArrays: true, createsMatrices: true,
	})
	if err == nil {
		a.matrices = append(a.matrices, stored.ID)
	}
	return stored, err
}

func (c *Client) putInParts(ctx context.Context, a *attempt, l layout, query map[string]string) (stored api.Matrix, err error) {
	uploaded, err := c.upload(ctx, a, map[string]layout{"a": l}, query, false)
	if err != nil && query["name"] != "" && len(a.matrices) > 0 {
		// The last part may have arrived all the same, and moved the name. Deleting the matrix would then leave the name with none.
		c.tidy(ctx, &request{method: http.MethodGet, path: matrixPath(a.matrices[0]), read: readJSON(&stored)})
		if stored.State == api.Ready && stored.Name != "" {
			return stored, nil
		}
	}
	return uploaded["a"], err
}

// stage uploads those of a job's arrays that are large, and returns the arguments with stored matrices in their place.
func (c *Client) stage(ctx context.Context, a *attempt, in arguments, device string, failsWhenFull bool) (arguments, error) {
	large, query := maps.Clone(in.arrays), map[string]string{}
	maps.DeleteFunc(large, func(_ string, l layout) bool { return !l.isLarge() })
	if device != "" {
		query["device"] = device
	}
	staged, err := c.upload(ctx, a, large, query, failsWhenFull)
	in.arrays = without(in.arrays, slices.Collect(maps.Keys(large))...)
	maps.Copy(staged, in.stored)
	in.stored = staged
	return in, err
}

// upload stores arrays in parts, over several connections. The server copies each part to a device as it arrives.
func (c *Client) upload(
	ctx context.Context, a *attempt, arrays map[string]layout, query map[string]string, failsWhenFull bool,
) (map[string]api.Matrix, error) {
	// Those of CSV have nothing to apply to.
	query, arrays = c.withDevice(without(query, "sep", "decimal", "header", "index")), maps.Clone(arrays)
	for name, l := range arrays {
		if l.symmetric {
			arrays[name] = l.whole()
		}
		meterOf(ctx).toSend.Add(arrays[name].PackedBytes())
	}
	described := map[string]*atomic.Pointer[api.Matrix]{}
	senders, sending := errgroup.WithContext(ctx)
	senders.SetLimit(c.config.Connections)
	for name, l := range arrays {
		// Go blocks while every connection is busy, so an array is reserved only once its turn has come, and cannot seem to stall.
		reserved, err := c.reserve(sending, l, query, failsWhenFull)
		if err != nil {
			senders.Go(func() error { return err })
			break
		}
		// In a cluster, this keeps a job's operands on one replica.
		a.matrices, query["near"] = append(a.matrices, reserved.ID), reserved.ID
		latest := new(atomic.Pointer[api.Matrix])
		latest.Store(&reserved)
		described[name] = latest
		for _, part := range l.split(c.config.Connections) {
			senders.Go(func() error {
				reply, err := c.sendPart(sending, reserved.ID, l, part)
				if err == nil && reply.State == api.Ready {
					latest.Store(&reply)
				}
				return err
			})
		}
	}
	err, stored := senders.Wait(), map[string]api.Matrix{}
	for name, latest := range described {
		stored[name] = *latest.Load()
	}
	return stored, err
}

func (c *Client) reserve(ctx context.Context, l layout, query map[string]string, failsWhenFull bool) (reserved api.Matrix, err error) {
	content := jsonBody(api.UploadRequest{
		DType: l.DType.String(), Shape: l.Shape, Order: l.Order(), Triangle: string(l.Triangle), Prefetch: l.isLarge(),
	})
	err = c.do(ctx, &request{
		method: http.MethodPost, path: "/v1/uploads", query: query, body: content, read: readJSON(&reserved),
		createsMatrices: true, failsWhenFull: failsWhenFull,
	})
	return reserved, err
}

func (c *Client) sendPart(ctx context.Context, id string, l layout, part span) (reply api.Matrix, err error) {
	r := &request{
		method: http.MethodPut, path: matrixPath(id) + "/data", header: map[string]string{"Content-Range": part.contentRange(l)},
		body: l.body(part.from, part.to), read: readJSON(&reply), carriesArrays: true,
	}
	if err = c.do(ctx, r); errors.Is(err, ErrConflict) && r.lostReply {
		// The part had arrived, and a restart has since turned the finished upload into a plain matrix.
		return c.Describe(ctx, id)
	}
	return reply, err
}

func (s span) contentRange(l layout) string {
	return fmt.Sprintf("bytes %d-%d/%d", s.from, s.to-1, l.PackedBytes())
}

// withDevice returns a copy of params that has Config.Device, unless it names another.
func (c *Client) withDevice(params map[string]string) map[string]string {
	params = without(params)
	if params["device"] == "" && c.config.Device != "" {
		params["device"] = c.config.Device
	}
	return params
}

// without returns a copy of a map, less some keys.
func without[V any](m map[string]V, keys ...string) map[string]V {
	rest := map[string]V{}
	maps.Copy(rest, m)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

func isTrue(text string) bool {
	value, _ := strconv.ParseBool(text)
	return value
}
