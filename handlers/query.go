package handlers

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/linalgd/linalgd/internal/compute/op"
	"github.com/linalgd/linalgd/internal/platform/paging"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/request"
)

// readQuery calls set with each parameter of the query.
func readQuery(r *http.Request, set func(name, text string) error) error {
	// ParseQuery refuses a bare semicolon, which curl sends for sep=;.
	query, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		return problem.New(problem.BadRequest, "the query cannot be read: %v", err)
	}
	// Many clients write a list by repeating its name.
	for _, name := range []string{"outputs", "state"} {
		if query.Has(name) {
			query.Set(name, strings.Join(query[name], ","))
		}
	}
	// grantAccess has read this one.
	query.Del(tenantParam)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		for _, text := range query[name] {
			if err := set(name, text); err != nil {
				return err
			}
		}
	}
	return nil
}

// parseQuery reads the query, and refuses any parameter but the known ones.
func parseQuery(r *http.Request, known ...op.Param) (request.Settings, error) {
	s := request.NewSettings(known...)
	return s, readQuery(r, s.SetParam)
}

// parseCursor reads ?limit= and ?cursor=, which choose a page of a list, and the list's own parameters.
func parseCursor(r *http.Request, own ...op.Param) (request.Settings, paging.Cursor, error) {
	const defaultLimit, maxLimit = 100, 1000
	positive := func(text string) bool {
		n, err := strconv.ParseUint(text, 10, 64)
		return err == nil && n > 0
	}
	s, err := parseQuery(r, append(own, op.String("limit", "a positive whole number", positive),
		op.String("cursor", "the next of an earlier reply", func(text string) bool { return text == "" || positive(text) }))...)
	// A parameter that is absent parses as 0.
	limit, _ := strconv.ParseUint(s.Text("limit"), 10, 64)
	before, _ := strconv.ParseUint(s.Text("cursor"), 10, 64)
	return s, paging.Cursor{Before: cmp.Or(before, math.MaxUint64), Limit: int(min(cmp.Or(limit, defaultLimit), maxLimit))}, err
}
