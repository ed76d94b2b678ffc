package metrics

import (
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/linalgd/linalgd/api"
)

// WatchCards gives the figures that the driver has of each device's card. A figure that it does not have is absent.
func (m *Metrics) WatchCards(devices func() []api.Device) {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(prefix+"gpu_"+name, help, append([]string{"device"}, labels...), nil)
	}
	var (
		info        = describe("info", "Always 1, with the card that is the device.", "uuid", "model")
		utilization = describe("utilization_ratio", "Fraction of the last moment in which a kernel of any process ran.")
		used        = describe("memory_used_bytes", "Memory that all processes hold on the card.")
		total       = describe("memory_total_bytes", "Memory of the card.")
		temperature = describe("temperature_celsius", "Temperature of the chip.")
		slowdown    = describe("slowdown_temperature_celsius", "Temperature at which the card slows itself down.")
		power       = describe("power_watts", "Power that the card draws.")
		powerLimit  = describe("power_limit_watts", "Power that it may draw.")
		ecc         = describe("ecc_errors_total", "Memory errors since the driver was loaded.", "kind")
		xids        = describe("xid_events_total", "Faults that the driver has reported, by their Xid.", "xid")
	)
	// These are the usual ones, from a kernel's bad address to a card that has left the bus.
	usualXids := []int{13, 31, 43, 45, 48, 63, 64, 74, 79, 92, 94, 95}
	m.debuts.include(prefix + "gpu_xid_events_total")

	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, d := range devices() {
			give := func(desc *prometheus.Desc, kind prometheus.ValueType, value *float64, labels ...string) {
				if value != nil {
					out <- prometheus.MustNewConstMetric(desc, kind, *value, append([]string{d.Name}, labels...)...)
				}
			}
			if d.UUID != "" {
				give(info, prometheus.GaugeValue, new(1.0), d.UUID, d.Model)
			}
			c := d.Card
			if c == nil {
				continue
			}
			for desc, value := range map[*prometheus.Desc]*float64{
				utilization: c.Utilization, used: c.MemoryUsed, total: c.MemoryTotal,
				temperature: c.Temperature, slowdown: c.SlowdownTemperature, power: c.Power, powerLimit: c.PowerLimit,
			} {
				give(desc, prometheus.GaugeValue, value)
			}
			give(ecc, prometheus.CounterValue, c.ECCCorrected, "corrected")
			give(ecc, prometheus.CounterValue, c.ECCUncorrected, "uncorrected")
			var numbers []int
			if c.ReportsXids {
				numbers = slices.Clone(usualXids)
			}
			for xid := range c.Xids {
				numbers = append(numbers, xid)
			}
			slices.Sort(numbers)
			for _, xid := range slices.Compact(numbers) {
				give(xids, prometheus.CounterValue, new(float64(c.Xids[xid])), strconv.Itoa(xid))
			}
		}
	}))
}
