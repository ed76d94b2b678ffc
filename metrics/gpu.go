package metrics

import (
	"maps"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/linalgd/linalgd/api"
)

// WatchCards exports what NVML reports of each device's card, read at each scrape. A figure that NVML lacks has no series.
func (m *Metrics) WatchCards(devices func() []api.Device) {
	m.watch(func(emit emitFunc) {
		for _, d := range devices() {
			if d.UUID != "" {
				labels := prometheus.Labels{"device": d.Name, "uuid": d.UUID, "model": d.Model}
				emit("gpu_info", "Always 1, with the card that is the device.", labels, 1)
			}
			if d.Card != nil {
				emitCard(emit, d.Name, d.Card)
			}
		}
	})
}

func emitCard(emit emitFunc, device string, card *api.Card) {
	emitIfKnown := func(name, help string, labels prometheus.Labels, value *float64) {
		if value != nil {
			emit(name, help, labels, *value)
		}
	}
	labels := prometheus.Labels{"device": device}
	emitIfKnown("gpu_utilization_ratio", "Fraction of the last moment in which a kernel of any process ran.", labels, card.Utilization)
	emitIfKnown("gpu_memory_used_bytes", "Memory that all processes hold on the card.", labels, card.MemoryUsed)
	emitIfKnown("gpu_memory_total_bytes", "Memory of the card.", labels, card.MemoryTotal)
	emitIfKnown("gpu_temperature_celsius", "Temperature of the chip.", labels, card.Temperature)
	emitIfKnown("gpu_slowdown_temperature_celsius", "Temperature at which the card slows itself down.", labels, card.SlowdownTemperature)
	emitIfKnown("gpu_power_watts", "Power that the card draws.", labels, card.Power)
	emitIfKnown("gpu_power_limit_watts", "Power that it may draw.", labels, card.PowerLimit)
	for kind, count := range map[string]*float64{"corrected": card.ECCCorrected, "uncorrected": card.ECCUncorrected} {
		labels := prometheus.Labels{"device": device, "kind": kind}
		emitIfKnown("gpu_ecc_errors_total", "Memory errors since the driver was loaded.", labels, count)
	}

	// An Xid is the driver's number for a kind of fault. The common ones start at 0, so that rate() sees their first event.
	xids := map[int]int{}
	if card.ReportsXids {
		xids = map[int]int{13: 0, 31: 0, 43: 0, 45: 0, 48: 0, 63: 0, 64: 0, 74: 0, 79: 0, 92: 0, 94: 0, 95: 0}
	}
	maps.Copy(xids, card.Xids)
	for xid, count := range xids {
		labels := prometheus.Labels{"device": device, "xid": strconv.Itoa(xid)}
		emit("gpu_xid_events_total", "Faults that the driver has reported, by their Xid.", labels, float64(count))
	}
}
