package api

// The states of a device.
const (
	// Starting means that the worker is starting or restarting. Jobs wait for it.
	Starting = "starting"
	Healthy  = "healthy"
	// Unresponsive means that the worker has missed a few heartbeats. Jobs wait for it.
	Unresponsive = "unresponsive"
	// Quarantined means that the device keeps failing, and will be tested again later. Jobs wait for it if there is no other.
	Quarantined = "set_aside"
	// Down means that the worker keeps failing to start, or failing its self-test. It is tried again, but no job waits for it.
	Down = "down"
)

// DeviceList is the reply to GET /v1/devices.
type DeviceList struct {
	Devices []Device `json:"devices"`
}

// Device is a GPU or a CPU, with the worker process that computes on it.
type Device struct {
	Name      string            `json:"name"`
	Kind      string            `json:"kind"`
	State     string            `json:"state"`
	PID       int               `json:"pid"`
	Restarts  int               `json:"restarts"`
	Model     string            `json:"model"`
	UUID      string            `json:"uuid,omitempty"`
	Libraries map[string]string `json:"libraries,omitempty"`
	// Streams is how many jobs it can run at once. Queued counts the waiting jobs that should finish first on it.
	Streams     int `json:"streams"`
	BusyStreams int `json:"busy_streams"`
	Queued      int `json:"queued"`
	// MemoryLimit is the device memory that jobs may hold, and MemoryUsed what the running ones have reserved.
	MemoryLimit int64 `json:"memory_limit_bytes"`
	MemoryUsed  int64 `json:"memory_used_bytes"`
	// MemoryCached is the size of the device's copies of stored matrices. They are evicted when a job needs the memory.
	MemoryCached int64  `json:"memory_cached_bytes"`
	Evictions    int    `json:"evictions"`
	LastError    string `json:"last_error,omitempty"`
	Card         *Card  `json:"card,omitempty"`
}

// Card is NVML's readings of a whole GPU, including its use by other programs. A nil field is one that the GPU does not report.
type Card struct {
	// Utilization is the fraction of the last sample period in which a kernel was running.
	Utilization         *float64 `json:"utilization,omitempty"`
	MemoryUsed          *float64 `json:"memory_used_bytes,omitempty"`
	MemoryTotal         *float64 `json:"memory_total_bytes,omitempty"`
	Temperature         *float64 `json:"temperature_celsius,omitempty"`
	SlowdownTemperature *float64 `json:"slowdown_temperature_celsius,omitempty"`
	Power               *float64 `json:"power_watts,omitempty"`
	PowerLimit          *float64 `json:"power_limit_watts,omitempty"`
	// The ECC errors are counted from when the driver was loaded.
	ECCCorrected   *float64 `json:"ecc_corrected,omitempty"`
	ECCUncorrected *float64 `json:"ecc_uncorrected,omitempty"`
	ReportsXids    bool     `json:"reports_xids"`
	// Xids counts the driver's error reports since the server started, by their Xid number.
	Xids map[int]int `json:"xids,omitempty"`
}
