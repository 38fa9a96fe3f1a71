package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

// latencyBuckets are upper bounds, in seconds.
var latencyBuckets = []float64{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10}

// meters is the handler that Prometheus scrapes. Nothing that a client sends becomes a label.
type meters struct {
	dev     *exec.Device
	batcher *graph.Server
	set     *metrics.Set
	latency *metrics.PrometheusHistogram
}

func newMeters(dev *exec.Device, batcher *graph.Server) *meters {
	metrics.ExposeMetadata(true) // the types
	set := metrics.NewSet()
	return &meters{dev, batcher, set, set.NewPrometheusHistogramExt("shoal_request_duration_seconds", latencyBuckets)}
}

// count notes a request that has been answered.
func (m *meters) count(status int, start time.Time) {
	m.set.GetOrCreateCounter(fmt.Sprintf(`shoal_requests_total{code="%d"}`, status)).Inc()
	m.latency.UpdateDuration(start)
}

func (m *meters) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	m.set.WritePrometheus(w)
	stats := m.batcher.Stats()
	metrics.WriteGaugeUint64(w, "shoal_requests_running", uint64(stats.Running))
	metrics.WriteGaugeUint64(w, "shoal_requests_waiting", uint64(stats.Waiting))
	metrics.WriteGaugeUint64(w, "shoal_requests_queued", uint64(stats.Queued))
	metrics.WriteGaugeUint64(w, "shoal_device_memory_bytes", uint64(m.dev.Stats().MemoryOwned))
	// The library has no writer for a summary that is kept elsewhere.
	fmt.Fprintf(w, "# TYPE shoal_batch_width summary\nshoal_batch_width_sum %d\nshoal_batch_width_count %d\n", stats.Reads, stats.Flushes)
}
