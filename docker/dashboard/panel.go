package main

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// row is a titled group of panels.
type row struct {
	title  string
	panels []panel
}

// kind is how a panel is drawn.
type kind int

const (
	lineGraph kind = iota
	stackedGraph
	singleStat
	tablePanel
)

// panel is the little that differs between panels. Its builder method adds the rest of what Grafana needs.
type panel struct {
	kind               kind
	title, about, unit string
	// width is out of 24.
	width uint32
	// redFrom is the value from which a singleStat turns red. Zero means never.
	redFrom float64
	// exemplars draws the first query's exemplars, which are single jobs, as dots.
	exemplars bool
	queries   []query
}

// query is PromQL in which NODE, DEVICE and OP stand for label matchers on the dashboard's three variables.
type query struct{ legend, expr string }

func dataSource() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
}

func (p panel) targets() (targets []cog.Builder[variants.Dataquery]) {
	matchers := strings.NewReplacer("NODE", `instance=~"$node"`, "DEVICE", `device=~"$device"`, "OP", `op=~"$op"`)
	for i, q := range p.queries {
		target := prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Datasource(dataSource()).
			Expr(matchers.Replace(q.expr)).LegendFormat(q.legend)
		switch p.kind {
		case singleStat:
			target.Instant()
		case tablePanel:
			target.Instant().Format(prometheus.PromQueryFormatTable)
		default:
			target.Range().Exemplar(p.exemplars && i == 0)
		}
		targets = append(targets, target)
	}
	return targets
}

// panelBuilder is what the builders of all kinds of panel have in common.
type panelBuilder[B any] interface {
	Id(uint32) B
	Title(string) B
	Description(string) B
	Unit(string) B
	Span(uint32) B
	Height(uint32) B
	Datasource(common.DataSourceRef) B
	Targets([]cog.Builder[variants.Dataquery]) B
}

func withCommonOptions[B panelBuilder[B]](builder B, p panel, id, height uint32) B {
	return builder.Id(id).Title(p.title).Description(p.about).Unit(p.unit).
		Span(p.width).Height(height).Datasource(dataSource()).Targets(p.targets())
}

func (p panel) builder(id uint32) cog.Builder[dashboard.Panel] {
	switch p.kind {
	case singleStat:
		steps := []dashboard.Threshold{{Color: "text"}}
		if p.redFrom > 0 {
			steps = []dashboard.Threshold{{Color: "green"}, {Color: "red", Value: &p.redFrom}}
		}
		return withCommonOptions(stat.NewPanelBuilder(), p, id, 4).
			ColorMode(common.BigValueColorModeValue).GraphMode(common.BigValueGraphModeNone).
			Orientation(common.VizOrientationAuto).ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
			Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps))
	case tablePanel:
		return withCommonOptions(table.NewPanelBuilder(), p, id, 8).NoValue("None").ShowHeader(true).
			WithTransformation(dashboard.DataTransformerConfig{
				Id: "organize", Options: map[string]any{
					"excludeByName": map[string]bool{"Time": true, "Value": p.queries[0].legend == ""},
					"renameByName":  map[string]string{"instance": "node", "Value": p.queries[0].legend},
				},
			})
	}
	graph := withCommonOptions(timeseries.NewPanelBuilder(), p, id, 8).Min(0).NoValue("None").LineWidth(1).FillOpacity(8).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).
			DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	if p.unit == "percentunit" {
		graph.AxisSoftMax(1)
	}
	if p.kind == stackedGraph {
		graph.FillOpacity(40).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
	}
	return graph
}
