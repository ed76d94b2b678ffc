package api

// The states of a device.
const (
	// Starting is a worker on its way up, for the first time or again. Jobs wait for it.
	Starting = "starting"
	Healthy  = "healthy"
	// Unresponsive is a worker that has missed a few heartbeats. Jobs wait for it, as for one that is starting.
	Unresponsive = "unresponsive"
	// Quarantined is a device that keeps failing, and rests before it is tested again. Jobs wait for it if there is no other.
	Quarantined = "set_aside"
	// Down is a worker that keeps failing to start, or its self-test. It is tried again, but no job waits for it.
	Down = "down"
)

// Device is a device as the API shows it.
type Device struct {
	Name        string            `json:"name"`
	Kind        string            `json:"kind"`
	State       string            `json:"state"`
	PID         int               `json:"pid"`
	Restarts    int               `json:"restarts"`
	Model       string            `json:"model"`
	UUID        string            `json:"uuid,omitempty"`
	Libraries   map[string]string `json:"libraries,omitempty"`
	Streams     int               `json:"streams"`
	BusyStreams int               `json:"busy_streams"`
	Queued      int               `json:"queued"`
	MemoryLimit int64             `json:"memory_limit_bytes"`
	MemoryUsed  int64             `json:"memory_used_bytes"`
	// MemoryCached is the copies of stored matrices, which jobs displace as they need to.
	MemoryCached int64  `json:"memory_cached_bytes"`
	Evictions    int    `json:"evictions"`
	LastError    string `json:"last_error,omitempty"`
	Card         *Card  `json:"card,omitempty"`
}
