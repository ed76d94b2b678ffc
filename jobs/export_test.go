package jobs

// Waiters is how many requests are waiting for a job that has cancel_on_disconnect.
func (j *Job) Waiters() (count int) {
	j.updateCaller(func(c *callerState) { count = c.waiters })
	return count
}
