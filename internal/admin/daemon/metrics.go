package daemon

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"switchpoint/internal/site"
	"switchpoint/internal/site/demand"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

const namespace = "switchpoint"

type metrics struct {
	registry                  *prometheus.Registry
	configOK                  prometheus.Gauge
	skipped, requests, errors *prometheus.CounterVec
}

func newMetrics(statuses statusCollector) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(statuses, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: namespace}))
	factory := promauto.With(registry)
	counter := func(name, help, label string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, []string{label})
	}
	m := &metrics{
		registry: registry,
		configOK: factory.NewGauge(prometheus.GaugeOpts{Namespace: namespace, Name: "config_ok", Help: "Whether the last reload of the configuration worked."}),
		skipped:  counter("sweeps_skipped_total", "Scheduled sweeps left out because the last was still queued or running.", "partition"),
		requests: counter("http_requests_total", "HTTP requests.", "route"),
		errors:   counter("http_errors_total", "HTTP requests that were answered with an error.", "code"),
	}
	m.configOK.Set(1)
	return m
}

// WriteTextfile writes the statuses' metrics for node_exporter's text file collector.
func WriteTextfile(path string, statuses []site.Status) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(statusCollector(func(context.Context) ([]site.Status, error) { return statuses, nil }))
	return prometheus.WriteToTextfile(path, registry)
}

// A statusCollector reads its values when it is asked, so they outlast a restart.
type statusCollector func(context.Context) ([]site.Status, error)

func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), writeLimit)
	defer cancel()
	statuses, err := c(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	for _, s := range statuses {
		gauge := func(name, help string, value float64, label ...string) {
			labels := prometheus.Labels{"partition": s.Partition, "library": s.Label()}
			if len(label) > 0 {
				labels[label[0]] = label[1]
			}
			desc := prometheus.NewDesc(namespace+"_"+name, help, nil, labels)
			// A folder's name may be no valid text.
			if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value); err == nil {
				out <- metric
			}
		}
		for _, state := range []site.State{site.Current, site.Stale, site.Untuned} {
			gauge("tuning_state", "1 for the state that the tuning is in.", oneIf(s.State == state), "state", string(state))
		}
		gauge("coverage_ratio", "The share of node-hours that measurements speak for.", s.Coverage.Share)
		for _, state := range []tuning.State{tuning.Tuned, tuning.DefaultBest, tuning.NotMeasured} {
			gauge("coverage_state_ratio", "The share of node-hours in each state.", s.Coverage.Of(state), "state", string(state))
		}
		for _, source := range []demand.Source{demand.Accounting, demand.Requests, demand.Ladder} {
			gauge("demand_source", "1 for where the node-hours are from.", oneIf(s.Coverage.Demand.Source == source), "source", string(source))
		}
		gauge("tuning_pinned", "Whether sweeps are kept from replacing the tuning.", oneIf(s.Pinned))
		gauge("tuning_staged", "Whether a tuning waits to be promoted.", oneIf(s.Staged != ""))
		if !s.Verified.IsZero() {
			gauge("tuning_verified_timestamp_seconds", "When a sweep last verified the tuning.", float64(s.Verified.Unix()))
		}
		last := s.LastSweep
		if last == nil {
			continue
		}
		for _, status := range []store.Status{store.Queued, store.Running, store.Interrupted, store.Failed, store.Finished} {
			gauge("last_sweep_status", "1 for the status that the last sweep has.", oneIf(last.Status == status), "status", string(status))
		}
		gauge("last_sweep_start_timestamp_seconds", "When the last sweep was begun.", float64(last.Started.Unix()))
		gauge("last_sweep_node_seconds", "What the last sweep cost.", last.NodeHours*3600)
		for _, outcome := range last.Layouts {
			if outcome.Gain != nil {
				gauge("last_sweep_speedup_ratio", "The speed-up that the last sweep verified at strict.", outcome.Gain.Ratio, "layout", outcome.String())
			}
		}
	}
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
