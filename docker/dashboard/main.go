// Command dashboard prints the Grafana dashboard. `make dashboard` puts it in the chart, where Compose reads it too.
package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func main() {
	text, err := render()
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dashboard:", err)
		os.Exit(1)
	}
}

func render() ([]byte, error) {
	//nolint:staticcheck // The schema that replaces this one is still experimental in Grafana 12.
	board := dashboard.NewDashboardBuilder("linalgd").Uid("linalgd").Tags([]string{"linalgd", "gpu"}).
		Refresh("30s").Time("now-1h", "now").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(variable("node", "Node", `label_values(up{job=~"linalgd.*"}, instance)`)).
		WithVariable(variable("device", "Device", `label_values(linalgd_device_up{instance=~"$node"}, device)`)).
		WithVariable(variable("op", "Operation", `label_values(linalgd_jobs_total{instance=~"$node"}, op)`))
	var id uint32
	for _, r := range rows() {
		id++
		board.WithRow(dashboard.NewRowBuilder(r.title).Id(id))
		for _, p := range r.panels {
			id++
			board.WithPanel(p.builder(id))
		}
	}
	built, err := board.Build()
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(built, "", "  ")
	return append(text, '\n'), err
}

// variable is a drop-down list at the top of the dashboard, filled by a query.
func variable(name, label, query string) *dashboard.QueryVariableBuilder {
	all := dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: new("All")},
		Value: dashboard.StringOrArrayOfString{String: new("$__all")},
	}
	// "All" is .* and not the list of values, so that it also matches the series whose label is "none".
	return dashboard.NewQueryVariableBuilder(name).Label(label).Datasource(dataSource()).Query(dashboard.StringOrMap{String: &query}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).AllValue(".*").Current(all)
}
