package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/linalgd/linalgd/api"
)

// WatchCards exports what NVML reports of each device's card, read at each scrape. A figure that NVML lacks has no series.
func (m *Metrics) WatchCards(devices func() []api.Device) {
	var (
		info        = describe("gpu_info", "Always 1, with the card that is the device.", "device", "uuid", "model")
		utilization = describe("gpu_utilization_ratio", "Fraction of the last moment in which a kernel of any process ran.", "device")
		used        = describe("gpu_memory_used_bytes", "Memory that all processes hold on the card.", "device")
		total       = describe("gpu_memory_total_bytes", "Memory of the card.", "device")
		temperature = describe("gpu_temperature_celsius", "Temperature of the chip.", "device")
		slowdown    = describe("gpu_slowdown_temperature_celsius", "Temperature at which the card slows itself down.", "device")
		power       = describe("gpu_power_watts", "Power that the card draws.", "device")
		powerLimit  = describe("gpu_power_limit_watts", "Power that it may draw.", "device")
		ecc         = describe("gpu_ecc_errors_total", "Memory errors since the driver was loaded.", "device", "kind")
		xids        = describe("gpu_xid_events_total", "Faults that the driver has reported, by their Xid.", "device", "xid")
	)
	// An Xid is the driver's number for a kind of fault. The common ones start at 0, so that rate() sees their first event.
	commonXids := []int{13, 31, 43, 45, 48, 63, 64, 74, 79, 92, 94, 95}

	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, d := range devices() {
			emit := func(desc *prometheus.Desc, kind prometheus.ValueType, value *float64, labels ...string) {
				if value != nil {
					out <- prometheus.MustNewConstMetric(desc, kind, *value, append([]string{d.Name}, labels...)...)
				}
			}
			if d.UUID != "" {
				emit(info, gauge, new(1.0), d.UUID, d.Model)
			}
			card := d.Card
			if card == nil {
				continue
			}
			emit(utilization, gauge, card.Utilization)
			emit(used, gauge, card.MemoryUsed)
			emit(total, gauge, card.MemoryTotal)
			emit(temperature, gauge, card.Temperature)
			emit(slowdown, gauge, card.SlowdownTemperature)
			emit(power, gauge, card.Power)
			emit(powerLimit, gauge, card.PowerLimit)
			emit(ecc, counter, card.ECCCorrected, "corrected")
			emit(ecc, counter, card.ECCUncorrected, "uncorrected")
			for xid, count := range card.Xids {
				emit(xids, counter, new(float64(count)), strconv.Itoa(xid))
			}
			for _, xid := range commonXids {
				if _, seen := card.Xids[xid]; card.ReportsXids && !seen {
					emit(xids, counter, new(0.0), strconv.Itoa(xid))
				}
			}
		}
	}))
}
