package main

// This file is the dashboard's content: each row's panels and their PromQL. NODE, DEVICE and OP in a query stand for the
// choices in the dashboard's drop-down lists.

import "fmt"

const eachDevice = "{{instance}} {{device}}"

func rate(by, series string) string {
	return fmt.Sprintf("sum by (%s) (rate(%s[$__rate_interval]))", by, series)
}

// nonzeroRate leaves out the many series of an error counter that stay at zero.
func nonzeroRate(by, series string) string { return rate(by, series) + " > 0" }

// count is the number of events in the dashboard's time range.
func count(series string) string { return fmt.Sprintf("round(sum(increase(%s[$__range])))", series) }

// appeared selects the series that did not exist this long ago. A counter whose labels cannot be known in advance appears with
// its first event, which rate() and increase() miss. Looking back 1h further keeps a gap in scraping from making all look new.
func appeared(series, ago string) string {
	return fmt.Sprintf("(%[1]s unless last_over_time(%[1]s[1h] offset %s))", series, ago)
}

// nonzeroRateWithNew is nonzeroRate for a counter whose series do not all start at zero.
func nonzeroRateWithNew(by, series string) string {
	return fmt.Sprintf("sum by (%s) (%s * 1000 / $__rate_interval_ms or rate(%s[$__rate_interval])) > 0",
		by, appeared(series, "$__rate_interval"), series)
}

// countWithNew is count for such a counter.
func countWithNew(by, series string) string {
	return fmt.Sprintf("round(sum by (%s) (%s or increase(%s[$__range])))", by, appeared(series, "$__range"), series)
}

func quantile(fraction float64, by, buckets string) string {
	return fmt.Sprintf("histogram_quantile(%v, %s)", fraction, rate(by, buckets))
}

func one(legend, expr string) []query { return []query{{legend, expr}} }

func rows() []row {
	return []row{
		{"Is it up?", availability()}, {"Is it fast?", speed()}, {"What is only on the devices?", unwritten()},
		{"What is failing, and why?", failures()}, {"Who is using it?", tenants()}, {"How are the cards?", cards()},
	}
}

func availability() []panel {
	const up, jobs = `up{job=~"linalgd.*", NODE}`, "linalgd_jobs_total{NODE, DEVICE, OP}"
	return []panel{
		{kind: singleStat, width: 4, title: "Nodes down", about: "Servers that Prometheus cannot scrape.", redFrom: 1,
			queries: one("", "sum(1 - "+up+")")},
		{kind: singleStat, width: 4, title: "Devices down", about: "Of the nodes that are up.", redFrom: 1,
			queries: one("", "sum(1 - linalgd_device_up{NODE, DEVICE})")},
		{kind: singleStat, width: 4, title: "Devices up", about: "Those whose worker takes jobs.",
			queries: one("", "sum(linalgd_device_up{NODE, DEVICE})")},
		{kind: singleStat, width: 4, title: "Worker restarts", about: "In the time range.", redFrom: 1,
			queries: one("", count("linalgd_worker_restarts_total{NODE, DEVICE}"))},
		{kind: singleStat, width: 4, title: "Jobs", about: "Those that ended in the time range.", unit: "short",
			queries: one("", count(jobs))},
		{kind: singleStat, width: 4, title: "Jobs failed",
			about: "The share that ended in a 5xx, which is not the caller's fault.", unit: "percentunit", redFrom: 0.01,
			queries: one("", count(`linalgd_jobs_total{NODE, DEVICE, OP, outcome="failed"}`)+
				" / clamp_min("+count(jobs)+", 1)")},
		{kind: stackedGraph, width: 12, title: "Healthy devices", about: "Each adds 1 while it takes jobs.",
			queries: one(eachDevice, "linalgd_device_up{NODE, DEVICE}")},
		{kind: stackedGraph, width: 12, title: "Jobs by outcome", about: "Rejected is a 4xx, and failed a 5xx.", unit: "ops",
			queries: one("{{outcome}}", rate("outcome", jobs))},
	}
}

func speed() []panel {
	const calls = `linalgd_http_request_duration_seconds_bucket{NODE, route=~"/v1/($op)", ` +
		`route!~"/v1/(info|devices|status|jobs|matrices|uploads|peer).*"}`
	const dots = " Each dot is a job, with its id."
	return []panel{
		{width: 8, title: "One-call jobs", about: "From a request's headers to the end of its reply." + dots, unit: "s", exemplars: true,
			queries: []query{
				{"99%", quantile(0.99, "le", calls)}, {"90%", quantile(0.9, "le", calls)}, {"median", quantile(0.5, "le", calls)}}},
		{width: 8, title: "Compute, 95th percentile", about: "Of the jobs that succeeded." + dots, unit: "s", exemplars: true,
			queries: one("{{op}}", quantile(0.95, "le, op", `linalgd_job_duration_seconds_bucket{NODE, DEVICE, OP, phase="compute"}`))},
		{kind: stackedGraph, width: 8, title: "The mean job, by phase",
			about: "Where the time goes once a request has been read.", unit: "s",
			queries: one("{{phase}}", rate("phase", "linalgd_job_duration_seconds_sum{NODE, DEVICE, OP}")+" / "+
				rate("phase", "linalgd_job_duration_seconds_count{NODE, DEVICE, OP}"))},
		{kind: stackedGraph, width: 8, title: "Throughput", about: "Floating-point operations of the jobs that succeeded.", unit: "flops",
			queries: one("{{op}}", rate("op", "linalgd_flops_total{NODE, DEVICE, OP}"))},
		{width: 8, title: "Streams and queue", about: "Jobs queue when every stream is busy, or device memory is.", queries: []query{
			{"streams", "sum(linalgd_streams{NODE, DEVICE})"}, {"busy", "sum(linalgd_streams_busy{NODE, DEVICE})"},
			{"queued", "sum(linalgd_queue_depth{NODE, DEVICE})"}}},
		{width: 8, title: "Transfers", about: "Over HTTP, and between host and device.", unit: "Bps", queries: []query{
			{"HTTP {{direction}}", rate("direction", "linalgd_http_body_bytes_total{NODE}")},
			{"{{direction}}", rate("direction", "linalgd_copied_bytes_total{NODE, DEVICE}")}}},
		{width: 8, title: "Host memory", about: "Of --host-memory. Stored matrices may take three quarters.", unit: "percentunit",
			queries: []query{
				{"{{instance}} used", "linalgd_host_memory_used_bytes{NODE} / linalgd_host_memory_limit_bytes"},
				{"{{instance}} stored", "linalgd_stored_bytes{NODE} / linalgd_host_memory_limit_bytes"}}},
		{width: 8, title: "Device memory",
			about: "Of --device-memory. Copies of stored matrices are evicted for jobs.", unit: "percentunit",
			queries: []query{
				{eachDevice + " jobs", "linalgd_device_memory_used_bytes{NODE, DEVICE} / linalgd_device_memory_limit_bytes"},
				{eachDevice + " copies", "linalgd_device_memory_cached_bytes{NODE, DEVICE} / linalgd_device_memory_limit_bytes"}}},
		{kind: stackedGraph, width: 8, title: "Passed to other replicas", about: "By the reason.", unit: "reqps",
			queries: one("{{reason}}", rate("reason", "linalgd_forwarded_requests_total{NODE}"))},
		{kind: stackedGraph, width: 12, title: "Compilations", unit: "ops",
			about:   "Kernels for GPUs, by outcome. An expression whose kernel has failed or is over a tenant's limit is interpreted.",
			queries: one("{{outcome}}", rate("outcome", "linalgd_compilations_total{NODE, DEVICE}"))},
		{width: 12, title: "Cores that are compiling", about: "Seconds of compilation each second. It holds no stream.",
			queries: one(eachDevice, rate("instance, device", "linalgd_compilation_seconds_total{NODE, DEVICE}"))},
	}
}

func unwritten() []panel {
	return []panel{
		{width: 8, title: "Unwritten results", unit: "bytes",
			about: "Those not yet in host memory, and the host memory that is kept in order to compute them again.",
			queries: []query{
				{eachDevice + " results", "linalgd_unwritten_bytes{NODE, DEVICE}"},
				{eachDevice + " log", "linalgd_replay_log_bytes{NODE, DEVICE}"}}},
		{kind: stackedGraph, width: 8, title: "Results written", about: "To host memory after their jobs, by the cause.", unit: "Bps",
			queries: one("{{cause}}", rate("cause", "linalgd_result_written_bytes_total{NODE, DEVICE}"))},
		{width: 8, title: "Replays", about: "Jobs run again to recover unwritten results. Those of an abandoned one are lost.", unit: "ops",
			queries: one("{{outcome}}", rate("outcome", "linalgd_replays_total{NODE, DEVICE}"))},
	}
}

func failures() []panel {
	const faults = "linalgd_kernel_errors_total{NODE, DEVICE, OP}"
	return []panel{
		{kind: stackedGraph, width: 10, title: "Kernel errors",
			about: "Faults of a device or a library, and failed checks. Those that a retry recovered from count too.", unit: "ops",
			queries: one("{{op}} {{code}} {{call}} {{status}}", nonzeroRateWithNew("op, code, call, status", faults))},
		{kind: tablePanel, width: 14, title: "Kernel errors in the time range", about: "The node's log has each failed call's arguments.",
			queries: one("count", "sort_desc("+countWithNew("instance, device, op, code, call, status", faults)+" > 0)")},
		{kind: stackedGraph, width: 8, title: "Jobs that did not succeed", about: "By the code that the caller got.", unit: "ops",
			queries: one("{{code}}", nonzeroRate("code", "linalgd_job_errors_total{NODE}"))},
		{kind: stackedGraph, width: 8, title: "Callers' matrices refused",
			about: "Singular, not positive definite and so on. No fault of the service.", unit: "ops",
			queries: one("{{op}} {{code}}", nonzeroRate("op, code", "linalgd_numerical_errors_total{NODE, OP}"))},
		{kind: stackedGraph, width: 8, title: "HTTP errors", about: "By route and status.", unit: "reqps",
			queries: one("{{status}} {{route}}",
				nonzeroRateWithNew("route, status", `linalgd_http_requests_total{NODE, status=~"[45].."}`))},
		{width: 8, title: "Workers lost", about: "By the cause.", unit: "ops",
			queries: one(eachDevice+" {{cause}}",
				nonzeroRateWithNew("instance, device, cause", "linalgd_worker_faults_total{NODE, DEVICE}"))},
		{width: 8, title: "Jobs run again", about: "By the reason.", unit: "ops",
			queries: one("{{reason}}", nonzeroRate("reason", "linalgd_job_retries_total{NODE, DEVICE}"))},
		{width: 8, title: "Disk errors", about: "Of persisted matrices.", unit: "ops",
			queries: one("{{instance}} {{code}}", nonzeroRate("instance, code", "linalgd_disk_errors_total{NODE}"))},
		{width: 24, title: "Fallbacks", about: "Matrices that fell back to another method. Many failed checks may mean a bad card.",
			unit: "ops", queries: one("{{op}} {{method}} {{reason}}",
				nonzeroRateWithNew("op, method, reason", "linalgd_fallbacks_total{NODE, DEVICE}"))},
	}
}

func tenants() []panel {
	return []panel{
		{kind: stackedGraph, width: 8, title: "Jobs by tenant", about: "Whatever their outcome.", unit: "ops",
			queries: one("{{tenant}}", rate("tenant", "linalgd_tenant_jobs_ended_total{NODE}"))},
		{kind: stackedGraph, width: 8, title: "Device time by tenant",
			about:   "Seconds each second, which is how many streams its jobs held. Running, failed and cancelled jobs count too.",
			queries: one("{{tenant}}", rate("tenant", "linalgd_tenant_device_seconds_total{NODE}"))},
		{width: 8, title: "Oldest running job", about: "To find it: linalg jobs --tenant '*' --state running", unit: "s",
			queries: one("{{instance}}", "linalgd_oldest_running_job_seconds{NODE}")},
		{kind: stackedGraph, width: 6, title: "Matrices by tenant", about: "Stored ones, on disk too.", unit: "short",
			queries: one("{{tenant}}", "sum by (tenant) (linalgd_tenant_matrices{NODE})")},
		{kind: stackedGraph, width: 6, title: "Bytes by tenant", about: "Stored matrices, on disk too, and requests.", unit: "bytes",
			queries: one("{{tenant}}", "sum by (tenant) (linalgd_tenant_bytes{NODE})")},
		{kind: stackedGraph, width: 6, title: "Idle bytes by tenant", unit: "bytes",
			about:   "Matrices that have not been used for 10 minutes. To see them: linalg ls --tenant NAME",
			queries: one("{{tenant}}", "sum by (tenant) (linalgd_tenant_idle_bytes{NODE})")},
		{width: 6, title: "Quota used", about: "On the node where the tenant is nearest its quota.", unit: "percentunit",
			queries: one("{{tenant}}", "max by (tenant) (linalgd_tenant_bytes{NODE} / linalgd_tenant_quota_bytes)")},
	}
}

func cards() []panel {
	return []panel{
		{width: 6, title: "Utilization", about: "The time in which a kernel of any process ran.", unit: "percentunit",
			queries: one(eachDevice, "linalgd_gpu_utilization_ratio{NODE, DEVICE}")},
		{width: 6, title: "Card memory", about: "What all processes hold.", unit: "percentunit",
			queries: one(eachDevice, "linalgd_gpu_memory_used_bytes{NODE, DEVICE} / linalgd_gpu_memory_total_bytes")},
		{width: 6, title: "Temperature", about: "And that at which a card slows itself down.", unit: "celsius", queries: []query{
			{eachDevice, "linalgd_gpu_temperature_celsius{NODE, DEVICE}"},
			{"slowdown", "min(linalgd_gpu_slowdown_temperature_celsius{NODE, DEVICE})"}}},
		{width: 6, title: "Power", about: "And the lowest limit.", unit: "watt", queries: []query{
			{eachDevice, "linalgd_gpu_power_watts{NODE, DEVICE}"}, {"limit", "min(linalgd_gpu_power_limit_watts{NODE, DEVICE})"}}},
		{width: 6, title: "ECC errors", about: "Since the driver was loaded.",
			queries: one(eachDevice+" {{kind}}", "linalgd_gpu_ecc_errors_total{NODE, DEVICE}")},
		{width: 6, title: "Xid events", about: "Since the server started. 13, 31, 43, 45, 68 and 109 are a program's faults.",
			queries: one(eachDevice+" Xid {{xid}}", "linalgd_gpu_xid_events_total{NODE, DEVICE} > 0")},
		{kind: tablePanel, width: 12, title: "Cards", about: "Which card each device is.",
			queries: one("", "max by (instance, device, model, uuid) (linalgd_gpu_info{NODE, DEVICE})")},
	}
}
