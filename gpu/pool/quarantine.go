package pool

// A device that has five faults in five minutes is quarantined: its worker is restarted only after a pause, which doubles with each
// further fault. The API calls this state set_aside.

import (
	"slices"
	"time"
)

const (
	quarantineThreshold = 5
	faultWindow         = 5 * time.Minute
)

// faultHistory is a device's recent faults: workers that exited, and results that failed their check.
type faultHistory []fault

type fault struct {
	at time.Time
	// attributed is set if a job seems to have caused it. It still counts until some job succeeds on the device, because a bad
	// device makes every job look like the cause.
	attributed bool
}

// add records a fault, and reports whether the device must now be quarantined.
func (h *faultHistory) add(now time.Time) bool {
	*h = slices.DeleteFunc(*h, func(f fault) bool { return now.Sub(f.at) > faultWindow })
	*h = append(*h, fault{at: now})
	return len(*h) >= quarantineThreshold
}

// attributeToJob marks the latest fault that is not yet attributed.
func (h *faultHistory) attributeToJob() {
	for i, f := range slices.Backward(*h) {
		if !f.attributed {
			(*h)[i].attributed = true
			return
		}
	}
}

// clearAttributed forgets the faults that jobs caused. It is called when a job succeeds.
func (h *faultHistory) clearAttributed() {
	*h = slices.DeleteFunc(*h, func(f fault) bool { return f.attributed })
}

// quarantineTime is the pause before the next worker starts, given the length of the first such pause. It is 0 if there is none.
func (h *faultHistory) quarantineTime(first time.Duration) time.Duration {
	if len(*h) < quarantineThreshold {
		return 0
	}
	return min(first<<min(len(*h)-quarantineThreshold, 16), maxRestartPause)
}
