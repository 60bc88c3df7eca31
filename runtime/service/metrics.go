package service

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

// A process that has not reached its database for this long is not healthy.
const silence = 15 * time.Second

type metrics struct {
	requests, rows *prometheus.CounterVec
	seconds        *prometheus.HistogramVec
}

func (s *Service) meters() *metrics {
	s.once.Do(func() {
		s.metrics = &metrics{
			requests: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "penstock_requests_total", Help: "Requests that this process ended."}, []string{"load", "kind", "state"}),
			rows:     prometheus.NewCounterVec(prometheus.CounterOpts{Name: "penstock_rows_written_total", Help: "Rows that it inserted, updated or deleted."}, []string{"load"}),
			seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
				Name: "penstock_request_seconds", Help: "How long its requests took.", Buckets: prometheus.ExponentialBuckets(0.01, 4, 10),
			}, []string{"load", "kind"}),
		}
	})
	return s.metrics
}

func (m *metrics) count(r *load.Request) {
	m.requests.WithLabelValues(r.Name, string(r.Kind), string(r.State)).Inc()
	if r.State == load.Done {
		m.rows.WithLabelValues(r.Name).Add(float64(r.Inserted + r.Updated + r.Deleted))
		m.seconds.WithLabelValues(r.Name, string(r.Kind)).Observe(r.FinishedAt.Sub(r.StartedAt).Seconds())
	}
}

// backlogs asks the database at each scrape.
type backlogs struct {
	*Service
	pending, lag *prometheus.Desc
}

func (b backlogs) Describe(to chan<- *prometheus.Desc) {
	to <- b.pending
	to <- b.lag
}

func (b backlogs) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	loads, _ := monitor.Status(ctx, b.Pool, nil) // the health check tells of a failure
	for _, l := range loads {
		if source := b.Options.Connections[l.Connection]; source != nil && l.AddSource(ctx, source) != nil {
			continue
		}
		to <- prometheus.MustNewConstMetric(b.pending, prometheus.GaugeValue, float64(l.Pending), l.Name)
		to <- prometheus.MustNewConstMetric(b.lag, prometheus.GaugeValue, l.LagSeconds, l.Name)
	}
}

// Handler serves /metrics and /healthz.
func (s *Service) Handler() http.Handler {
	m, registry, mux := s.meters(), prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(m.requests, m.rows, m.seconds, collectors.NewGoCollector(), backlogs{
		s, prometheus.NewDesc("penstock_pending_images", "Row images that a load has yet to consume.", []string{"load"}, nil),
		prometheus.NewDesc("penstock_lag_seconds", "How far a target may be behind its sources.", []string{"load"}, nil),
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 2}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if time.Since(time.Unix(0, s.alive.Load())) > silence {
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n")) // the caller has gone
	})
	return mux
}
