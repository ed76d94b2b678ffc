package tenant

// Quotas alone do not stop a few tenants from filling the server and locking another out. So the last eighth of each of the
// server's limits is reserved, and divided into equal shares: one for each tenant, and one for a tenant that is added later.
// Only a tenant that holds no more than its share may use the reserve. With a limit of 4096 jobs and three tenants, 512 are
// reserved and a share is 128. A tenant with more than 128 jobs is refused once the server has 3584 in all.

// Share is how much of a limit the tenant can have, whatever the others hold. Without a token file it is 0.
func (t *Tenant) Share(limit int64) int64 {
	share, _ := t.reserve(limit)
	return share
}

// Ceiling is the limit as it applies to this tenant, were it to hold own: the whole limit if own is within its share, and
// otherwise the limit less the reserve. Compare it with the total use by all tenants.
func (t *Tenant) Ceiling(limit, own int64) int64 {
	if share, reserved := t.reserve(limit); own > share {
		return limit - reserved
	}
	return limit
}

// ShareNote is a clause for the end of an error message. It explains why a limit may refuse a request before it is reached.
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
