package api

// Page is one page of a list of matrices or jobs, the newest first.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the cursor of the following page, or nil if this is the last.
	Next *string `json:"next"`
	// Serials has the serial number of each item. It is sent only between replicas, which merge their pages by it.
	Serials []uint64 `json:"serials,omitempty"`
	// Unavailable names the replicas that did not answer, and whose items are therefore missing.
	Unavailable []string `json:"unavailable,omitempty"`
}
