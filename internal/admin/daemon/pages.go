package daemon

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/report"
	"switchpoint/internal/report/pages"
	"switchpoint/internal/serve/publish"
	"switchpoint/store"
)

const mostImportsListed = 20

func (d *Daemon) overview(w http.ResponseWriter, r *http.Request) error {
	return d.draw(w, r, "text/html", func(page io.Writer) error {
		statuses, err := d.statuses(r.Context())
		if err != nil {
			return err
		}
		standings := make([]pages.Standing, len(statuses))
		for i, status := range statuses {
			if standings[i].Status = status; status.Library == "" {
				continue
			}
			if standings[i].Nights, err = report.Nights(r.Context(), d.history, status.Partition, status.Library); err != nil {
				return err
			}
		}
		imported, err := d.history.Sweeps(r.Context(), store.Filter{Origin: store.OnlyImported, Limit: mostImportsListed})
		if err != nil {
			return err
		}
		return pages.WriteHTML(page, pages.Overview(standings, imported))
	})
}

func (d *Daemon) report(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	request, err := d.request(query)
	if err != nil {
		return err
	}
	format, err := pages.ParseFormat(cmp.Or(query.Get("format"), "html"))
	if err != nil {
		return refusal{http.StatusBadRequest, err}
	}
	return d.draw(w, r, format.MediaType, func(page io.Writer) error {
		gathered, err := report.Gather(r.Context(), d.publisher(), report.Query{
			ID: query.Get("id"), Partition: request.Partition, Safety: request.Safety, Config: d.setup.Load().Config,
			Index: func() (mpi.Index, error) {
				return publish.IndexNamed(request.Published, request.Partition, query.Get("library"))
			},
		})
		switch {
		case errors.As(err, &publish.AmbiguousError{}):
			return refusal{http.StatusBadRequest, err}
		case errors.As(err, &report.NothingError{}):
			return refusal{http.StatusNotFound, err}
		case err != nil:
			return err
		}
		return format.Write(page, gathered, links(query)...)
	})
}

// links lead to the overview, and to the same report at other levels and in other formats.
func links(query url.Values) []pages.Cell {
	all := []pages.Cell{{Text: "All partitions", Link: "./"}}
	add := func(name, value string) {
		changed := maps.Clone(query)
		changed.Set(name, value)
		all = append(all, pages.Cell{Text: value, Link: pages.ReportLink(changed)})
	}
	for _, safety := range collectives.Levels() {
		add("safety", string(safety))
	}
	for _, format := range []string{"markdown", "csv", "json"} {
		add("format", format)
	}
	return all
}

// draw sends a page whole, or not at all.
func (d *Daemon) draw(w http.ResponseWriter, r *http.Request, mediaType string, write func(io.Writer) error) error {
	waiting, cancel := context.WithTimeout(r.Context(), readLimit)
	defer cancel()
	if d.drawing.Acquire(waiting, 1) != nil {
		return refuse(http.StatusServiceUnavailable, "too many pages are being drawn: try again")
	}
	var page bytes.Buffer
	err := func() error { defer d.drawing.Release(1); return write(&page) }()
	if err == nil {
		w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
		w.Header().Set("Content-Security-Policy", pages.Policy)
		_, _ = page.WriteTo(w) // a client that has gone needs no error
	}
	return err
}
