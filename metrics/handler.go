package metrics

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
)

// Handler serves all of the metrics. Exemplars are included if the scraper accepts OpenMetrics or protocol buffers.
func (m *Metrics) Handler() http.Handler { return handlerFor(m.registry) }

// PublicHandler serves the metrics that say nothing about any one tenant. It leaves out every series with a tenant label, and
// the exemplars, which have the ids and durations of single jobs.
func (m *Metrics) PublicHandler() http.Handler {
	return handlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := m.registry.Gather()
		families = slices.DeleteFunc(families, hasTenantLabel)
		for _, family := range families {
			for _, series := range family.Metric {
				for _, bucket := range series.GetHistogram().GetBucket() {
					bucket.Exemplar = nil
				}
			}
		}
		return families, err
	}))
}

func hasTenantLabel(family *dto.MetricFamily) bool {
	return slices.ContainsFunc(family.Metric, func(series *dto.Metric) bool {
		return slices.ContainsFunc(series.Label, func(label *dto.LabelPair) bool { return label.GetName() == "tenant" })
	})
}

func handlerFor(source prometheus.Gatherer) http.Handler {
	return promhttp.HandlerFor(source, promhttp.HandlerOpts{EnableOpenMetrics: true})
}
