package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	maxHeaderBytes, maxBodyBytes = 16 << 10, 4 << 10
	readLimit, writeLimit        = 10 * time.Second, 30 * time.Second
)

// A refusal is an error that has its own status.
type refusal struct {
	status int
	error
}

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

type handler func(http.ResponseWriter, *http.Request) error

// server returns the HTTP server. Sweeps that it starts last as long as ctx.
func (d *Daemon) server(ctx context.Context) *http.Server {
	exporter := promhttp.HandlerFor(d.metrics.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, ErrorLog: d.log})
	routes := []struct {
		path      string
		get, post handler
	}{
		{"/{$}", d.overview, nil},
		{"/report", d.report, nil},
		{"/changes", d.changes, nil},
		{"/healthz", d.health, nil},
		{"/metrics", func(w http.ResponseWriter, r *http.Request) error { exporter.ServeHTTP(w, r); return nil }, nil},
		{"/v1/env", d.env, nil},
		{"/v1/indexes", d.listIndexes, nil},
		{"/v1/files/{name...}", d.file, nil},
		{"/v1/status", d.status, nil},
		{"/v1/sweeps", d.listSweeps, func(w http.ResponseWriter, r *http.Request) error { return d.startSweep(ctx, w, r) }},
	}
	mux := http.NewServeMux()
	mux.Handle("/", d.answer("other", func(_ http.ResponseWriter, r *http.Request) error {
		return refuse(http.StatusNotFound, "there is no page or route %q", r.URL.Path)
	}))
	for _, route := range routes {
		allowed := "GET, HEAD"
		mux.Handle("GET "+route.path, d.answer(route.path, route.get))
		if route.post != nil {
			allowed += ", POST"
			mux.Handle("POST "+route.path, d.answer(route.path, route.post))
		}
		mux.Handle(route.path, d.answer(route.path, func(w http.ResponseWriter, _ *http.Request) error {
			w.Header().Set("Allow", allowed)
			return refuse(http.StatusMethodNotAllowed, "this route takes %s", allowed)
		}))
	}
	return &http.Server{Handler: mux, MaxHeaderBytes: maxHeaderBytes, ReadTimeout: readLimit, WriteTimeout: writeLimit, IdleTimeout: time.Minute}
}

// answer turns a handler's error into a page or into JSON.
func (d *Daemon) answer(route string, handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.metrics.requests.WithLabelValues(route).Inc()
		w.Header().Set("X-Content-Type-Options", "nosniff")
		err := handle(w, r)
		if err == nil {
			return
		}
		refused, ok := errors.AsType[refusal](err)
		if !ok {
			refused.status = http.StatusInternalServerError
			d.log.WithField("route", route).Error(err)
		}
		d.metrics.errors.WithLabelValues(strconv.Itoa(refused.status)).Inc()
		// Closing spares the server from reading a body that nobody wants.
		if r.ContentLength != 0 {
			w.Header().Set("Connection", "close")
		}
		if w.Header().Del("Content-Disposition"); wantsPage(r) && d.refusePage(w, r, refused.status, err) == nil {
			return
		}
		_ = reply(w, refused.status, struct {
			Error string `json:"error"`
		}{err.Error()})
	})
}

func reply[T any](w http.ResponseWriter, status int, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // a client that has gone needs no error
	return nil
}

func (d *Daemon) health(w http.ResponseWriter, r *http.Request) error {
	if err := d.history.Ping(r.Context()); err != nil {
		return refusal{http.StatusServiceUnavailable, err}
	}
	return reply(w, http.StatusOK, struct {
		Status string `json:"status"`
	}{"ok"})
}

func (d *Daemon) status(w http.ResponseWriter, r *http.Request) error {
	statuses, err := d.statuses(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, statuses)
}
