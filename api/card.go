package api

// Card is what the driver says of a whole GPU, whoever is using it. A nil figure is one that the card does not give.
type Card struct {
	// Utilization is the fraction of the last moment in which some kernel ran.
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
	// Xids counts the events of each number since the server started.
	Xids map[int]int `json:"xids,omitempty"`
}
