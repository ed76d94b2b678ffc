package tenant

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/linalgd/linalgd/internal/platform/filewatch"
)

// Anonymous is the name of the one tenant of a server without tokens.
const Anonymous = "anonymous"

// Registry maps tokens to tenants. It never forgets a tenant, so one whose tokens are withdrawn keeps what it has stored.
type Registry struct {
	// keys is nil if there is no token file.
	keys *filewatch.Value[[]key]

	mu     sync.Mutex
	byName map[string]*Tenant
}

// key is one token in the file, as its SHA-256 digest.
type key struct {
	digest digest
	tenant *Tenant
	role   Role
}

// Open reads the token file at path, unless that is "", and reads it again whenever it changes. defaults is the quota of a
// tenant whose line sets none.
//
// A bad line is an error at the start. Later it is only logged, and the other lines take effect, because ignoring the whole
// file would leave a withdrawn token valid.
func Open(path string, defaults Quota, log *slog.Logger) (_ *Registry, err error) {
	r := &Registry{byName: map[string]*Tenant{}}
	if path == "" {
		r.Named(Anonymous)
		return r, nil
	}
	var logged string
	r.keys, err = filewatch.New(func() ([]key, error) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
		grants, quotas, badLines := parseTokens(string(text), defaults)
		switch starting := r.keys == nil; {
		case badLines == nil:
			logged = ""
		case starting:
			return nil, fmt.Errorf("--token-file %s: %w", path, badLines)
		case badLines.Error() != logged:
			logged = badLines.Error()
			log.Error("the token file has bad lines, whose tokens are refused", "path", path, "error", logged)
		}
		return r.apply(grants, quotas), nil
	}, func(err error) {
		log.Error("the token file cannot be read, so its last tokens stay in force", "error", err)
	}, path)
	return r, err
}

// apply updates the tenants from a token file that has just been read. grants has each token's tenant name and role.
func (r *Registry) apply(grants map[digest]grant, quotas map[string]Quota) (keys []key) {
	for token, g := range grants {
		t := r.Named(g.name)
		t.setQuota(quotas[g.name])
		t.tenantCount.Store(int64(len(quotas)))
		keys = append(keys, key{token, t, g.role})
	}
	return keys
}

// NeedsTokens reports whether there is a token file.
func (r *Registry) NeedsTokens() bool { return r.keys != nil }

// Authenticate returns the tenant that has a token, or nil, and the token's role.
// It compares the token with every key in constant time, so that its timing reveals nothing.
func (r *Registry) Authenticate(token string) (holder *Tenant, role Role) {
	presented := sha256.Sum256([]byte(token))
	for _, k := range r.keys.Get() {
		if subtle.ConstantTimeCompare(presented[:], k.digest[:]) == 1 {
			holder, role = k.tenant, k.role
		}
	}
	return holder, role
}

// Named returns the tenant of a name, whether or not it has a token.
func (r *Registry) Named(name string) *Tenant {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byName[name] == nil {
		r.byName[name] = &Tenant{Name: name}
	}
	return r.byName[name]
}

// All lists the tenants.
func (r *Registry) All() []*Tenant {
	if r.NeedsTokens() {
		// This adds any names that are new in the file.
		r.keys.Get()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.byName))
}

// Find returns the tenant of a name, or nil if it has had neither a token nor a matrix since the server started.
func (r *Registry) Find(name string) *Tenant {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byName[name]
}

// WithoutTokens lists the tenants that the token file does not have now.
func (r *Registry) WithoutTokens() []*Tenant {
	// All comes first, since a tenant that it adds has a token.
	all, hasToken := r.All(), map[*Tenant]bool{}
	for _, k := range r.keys.Get() {
		hasToken[k.tenant] = true
	}
	return slices.DeleteFunc(all, func(t *Tenant) bool { return hasToken[t] })
}
