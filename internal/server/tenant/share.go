package tenant

// The last eighth of each of the server's limits is reserved. Only a tenant that is within its share of that eighth may draw on it, so
// no number of tenants can fill a limit and lock another out. There is one share more than there are tenants, for the next to be added.

// setTenantCount says how many names the token file has. Without a token file it stays 0, and nothing is reserved.
func (t *Tenant) setTenantCount(count int) { t.tenantCount.Store(int64(count)) }

// Share is how much of a limit is kept for the tenant, whatever the others hold.
func (t *Tenant) Share(limit int64) int64 {
	share, _ := t.reserve(limit)
	return share
}

// Ceiling is how much of a limit may be in use, by all tenants together, after a request that leaves this one holding own.
func (t *Tenant) Ceiling(limit, own int64) int64 {
	if share, reserved := t.reserve(limit); own > share {
		return limit - reserved
	}
	return limit
}

// ShareNote ends the message of a refusal, which may come before the limit that it names is reached.
func (t *Tenant) ShareNote() string {
	if t == nil || t.tenantCount.Load() == 0 {
		return ""
	}
	return ", of which the last eighth is kept for tenants that hold little"
}

func (t *Tenant) reserve(limit int64) (share, reserved int64) {
	if t == nil || t.tenantCount.Load() == 0 {
		return 0, 0
	}
	// A share is at least one job or matrix, even if that takes more than an eighth of a low limit.
	shares := t.tenantCount.Load() + 1
	reserved = min(max(limit/8, shares), limit/2)
	return max(1, reserved/shares), reserved
}
