package handlers

// With ?tenant=, a token that has role=admin lists, describes, cancels and deletes on another tenant's behalf. It never gets values.

import (
	"context"
	"net/http"
	"regexp"
	"slices"

	"github.com/go-chi/chi/v5/middleware"

	"github.com/linalgd/linalgd/api"
	"github.com/linalgd/linalgd/internal/problem"
	"github.com/linalgd/linalgd/internal/server/tenant"
)

const (
	// tenantParam may be in the query of any route.
	tenantParam = "tenant"
	// allTenants, as its value, makes a list have every tenant's items.
	allTenants = "*"
)

var (
	adminRoutes = regexp.MustCompile(`^((GET|HEAD|DELETE) /v1/(matrices|jobs)(/[^/]+)?)$`)
	listRoutes  = regexp.MustCompile(`^(GET|HEAD) /v1/(matrices|jobs)$`)
)

// access is whose matrices and jobs a request under /v1 is about.
type access struct {
	// tenant is the caller, unless an admin has named another.
	tenant *tenant.Tenant
	// param is the value of ?tenant=, or "". forOther is set unless that is the caller's own name.
	param             string
	isAdmin, forOther bool
	// ids are those that the body lists, for the log.
	ids []string
}

type accessKey struct{}

func accessOf(r *http.Request) *access { return r.Context().Value(accessKey{}).(*access) }

// tenantOf is the tenant that a request under /v1 is for.
func tenantOf(r *http.Request) *tenant.Tenant { return accessOf(r).tenant }

// grantAccess checks the request's ?tenant=, if it has one.
func (h *handler) grantAccess(r *http.Request, caller *tenant.Tenant, role tenant.Role) (*access, error) {
	a := &access{tenant: caller, isAdmin: role == tenant.Admin}
	if r.URL.RawQuery == "" {
		return a, nil
	}
	named := slices.Compact(r.URL.Query()[tenantParam])
	if len(named) == 0 {
		return a, nil
	}
	a.param, a.forOther = named[0], named[0] != caller.Name
	switch route := r.Method + " " + r.URL.Path; {
	case len(named) > 1:
		return nil, problem.New(problem.BadRequest, "tenant is given twice, as %s and %s", problem.Quote(named[0]), problem.Quote(named[1]))
	case !a.forOther:
	case !a.isAdmin:
		return nil, problem.New(problem.Forbidden, "the token is %s's, and only one with role=admin may name the tenant %s",
			caller.Name, problem.Quote(a.param)).WithHint("Leave tenant out.")
	case !adminRoutes.MatchString(route):
		return nil, problem.New(problem.Forbidden, "for another tenant, an admin can only list, describe, cancel and delete")
	case a.param == allTenants && !listRoutes.MatchString(route):
		return nil, problem.New(problem.BadRequest, "tenant=* is only for lists").WithHint("Name the tenant that the list shows.")
	case a.param != allTenants:
		if a.tenant = h.Tenants.Find(a.param); a.tenant == nil && h.Cluster.IsAlone() {
			return nil, problem.New(problem.NotFound, "there is no tenant %s", problem.Quote(a.param)).WithHint("GET /v1/status lists them.")
		} else if a.tenant == nil {
			// One whose tokens have been withdrawn is known only to the replicas that hold its matrices.
			a.tenant = h.nobody
		}
	}
	return a, nil
}

// serveWithAccess serves a request, and logs it if it is an admin's for another tenant.
func (h *handler) serveWithAccess(ctx context.Context, w http.ResponseWriter, r *http.Request, next http.Handler, admin string, a *access) {
	r = r.WithContext(context.WithValue(ctx, accessKey{}, a))
	if !a.forOther {
		next.ServeHTTP(w, r)
		return
	}
	recorded := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
	log := h.Log.With("admin", admin, "tenant", a.param, "method", r.Method, "path", r.URL.Path, "forwarded", isForwarded(r))
	next.ServeHTTP(recorded, r)
	if a.ids != nil {
		log = log.With("ids", a.ids)
	}
	log.Info("admin action", "status", recorded.Status())
}

// hintAtTenant tells an admin who has named no tenant why another's matrix or job is not found.
func (h *handler) hintAtTenant(serve handlerFunc) handlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		err := serve(w, r)
		if a := accessOf(r); err != nil && a.isAdmin && a.param == "" && h.Tenants.NeedsTokens() {
			if p := problem.From(err); p.Code == problem.NotFound {
				return p.WithHint("If it is another tenant's, say whose: ?tenant=NAME, or --tenant NAME on the command line.")
			}
		}
		return err
	}
}

// tenantsOf lists the tenants whose items a list is to have.
func (h *handler) tenantsOf(r *http.Request) []*tenant.Tenant {
	if accessOf(r).param == allTenants {
		return h.Tenants.All()
	}
	return []*tenant.Tenant{tenantOf(r)}
}

// showMatrix adds the owner to a description, if the request has ?tenant=.
func showMatrix(r *http.Request, owner *tenant.Tenant, m api.Matrix) api.Matrix {
	if accessOf(r).param != "" {
		m.Tenant = owner.Name
	}
	return m
}

// showJob adds the owner to a record, if the request has ?tenant=. For an admin it removes whatever was computed from the owner's
// values: a step's determinant and condition number, and the details of warnings and errors, which may quote entries.
func showJob(r *http.Request, owner *tenant.Tenant, job *api.Job) *api.Job {
	a := accessOf(r)
	if a.param != "" {
		job.Tenant = owner.Name
	}
	if !a.forOther {
		return job
	}
	steps, warnings := job.Steps, job.Warnings
	job.Steps, job.Warnings = []api.Step{}, []api.Warning{}
	for _, s := range steps {
		job.Steps = append(job.Steps, api.Step{Op: s.Op, Compute: s.Compute, GFlops: s.GFlops, Tiles: s.Tiles})
	}
	for _, w := range warnings {
		job.Warnings = append(job.Warnings, api.Warning{Code: w.Code, Step: w.Step})
	}
	if p := job.Error; p != nil {
		job.Error = problem.New(p.Code, "only the job's owner can read the details")
		job.Error.Job, job.Error.Op, job.Error.Step = p.Job, p.Op, p.Step
	}
	return job
}
