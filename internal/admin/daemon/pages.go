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
	"slices"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/report"
	"switchpoint/internal/report/pages"
	"switchpoint/internal/serve/publish"
	"switchpoint/store"
)

const (
	mostImportsListed = 20
	// drawLimit keeps one page that is stuck from holding up all others.
	drawLimit = time.Minute
	// statusClientGone is what nginx logs for a client that did not wait.
	statusClientGone = 499
)

func (d *Daemon) overview(w http.ResponseWriter, r *http.Request) error {
	return d.draw(w, r, "text/html", func(ctx context.Context, page io.Writer) error {
		statuses, err := d.statuses(ctx)
		if err != nil {
			return err
		}
		standings := make([]pages.Standing, len(statuses))
		for i, status := range statuses {
			if standings[i].Status = status; status.Library == "" {
				continue
			}
			if standings[i].Nights, err = report.Nights(ctx, d.history, status.Partition, status.Library); err != nil {
				return err
			}
		}
		imported, err := d.history.Sweeps(ctx, store.Filter{Origin: store.OnlyImported, Limit: mostImportsListed})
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
	return d.draw(w, r, format.MediaType, func(ctx context.Context, page io.Writer) error {
		gathered, err := report.Gather(ctx, d.publisher(), report.Query{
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
		return format.Write(page, gathered, links(pageQuery(r))...)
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

// draw sends a page whole, or not at all. Others may be waiting for it, so its
// drawing outlasts the request.
func (d *Daemon) draw(w http.ResponseWriter, r *http.Request, mediaType string, write func(context.Context, io.Writer) error) error {
	// The time for writing starts when the wait is over.
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Time{}) // it fails only if the client has gone
	page, err := d.drawings.get(r.Context(), pageKey{r.URL.Path, pageQuery(r).Encode(), d.setup.Load()}, func() ([]byte, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), drawLimit)
		defer cancel()
		var page bytes.Buffer
		err := write(ctx, &page)
		return page.Bytes(), err
	})
	_ = control.SetWriteDeadline(time.Now().Add(writeLimit))
	if r.Context().Err() != nil {
		return refuse(statusClientGone, "the connection was closed before the page was drawn")
	} else if err == nil {
		w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
		w.Header().Set("Content-Security-Policy", pages.Policy)
		_, _ = w.Write(page) // a client that has gone needs no error
	}
	return err
}

// pageQuery returns the parameters that a page depends on.
func pageQuery(r *http.Request) url.Values {
	query := r.URL.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool {
		return !slices.Contains([]string{"id", "partition", "library", "safety", "format"}, name)
	})
	return query
}
