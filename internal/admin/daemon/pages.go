package daemon

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/report"
	"switchpoint/internal/report/pages"
	"switchpoint/internal/serve/publish"
)

const (
	// drawLimit keeps one page that is stuck from holding up all others.
	drawLimit = time.Minute
	// statusClientGone is what nginx logs for a client that did not wait.
	statusClientGone = 499
)

var (
	programsRoute = regexp.MustCompile(`^/(v\d+|healthz|metrics)(/|$)`)
	unfitForNames = regexp.MustCompile(`[^\w.-]+`)
)

func (d *Daemon) overview(w http.ResponseWriter, r *http.Request) error {
	return d.draw(w, r, "text/html", func(ctx context.Context, page io.Writer) error {
		overview, err := report.Survey(ctx, d.publisher(), d.setup.Load().Config)
		if err != nil {
			return err
		}
		return pages.WriteHTML(page, pages.OfOverview(overview))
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
	} else if format.Name != "html" {
		about := cmp.Or(query.Get("id"), strings.TrimSuffix(request.Partition+"-"+query.Get("library"), "-"))
		name := unfitForNames.ReplaceAllString(fmt.Sprintf("switchpoint-report-%s-%s", about, request.Safety), "-") + format.Extension
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	}
	return d.draw(w, r, format.MediaType, func(ctx context.Context, page io.Writer) error {
		c := d.setup.Load().Config
		gathered, err := report.Gather(ctx, d.publisher(), report.Query{
			ID: query.Get("id"), Partition: request.Partition, Library: query.Get("library"),
			NamesPartition: query.Get("partition") != "", NamesLibrary: query.Get("library") != "",
			Safety: request.Safety, JobsSafety: collectives.Safety(c.Safety), Config: c,
			Index: func(partition string) (mpi.Index, error) {
				return publish.IndexNamed(request.Published, partition, query.Get("library"))
			},
		})
		if err != nil {
			return withStatus(err)
		}
		downloads := menu("Download as", r, "format", "", "markdown", "csv", "json")
		return format.Write(page, gathered, pages.Home(""), levels(r, request.Safety), downloads)
	})
}

func (d *Daemon) changes(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	request, err := d.request(query)
	if err != nil {
		return err
	} else if query.Get("from") == "" || query.Get("to") == "" {
		return refuse(http.StatusBadRequest, "give the ids of two sweeps, as from and to")
	}
	return d.draw(w, r, "text/html", func(ctx context.Context, page io.Writer) error {
		changes, err := report.ChangesBetween(ctx, d.publisher(), query.Get("from"), query.Get("to"), request.Safety)
		if err != nil {
			return withStatus(err)
		}
		return pages.WriteHTML(page, pages.OfChanges(changes, pages.Home(""), levels(r, request.Safety)))
	})
}

func withStatus(err error) error {
	switch {
	case errors.As(err, &publish.AmbiguousError{}):
		return refusal{http.StatusBadRequest, err}
	case errors.As(err, &report.NothingError{}):
		return refusal{http.StatusNotFound, err}
	}
	return err
}

func levels(r *http.Request, shown collectives.Safety) pages.Menu {
	return menu("Safety level", r, "safety", shown, collectives.Levels()...)
}

// menu leads to the same page with other values of a parameter.
func menu[T ~string](label string, r *http.Request, name string, shown T, values ...T) pages.Menu {
	m, query := pages.Menu{Label: label}, pageQuery(r)
	for _, value := range values {
		link := pages.Cell{Text: string(value)}
		if query.Set(name, string(value)); value != shown {
			link.Link = "?" + query.Encode()
		}
		m.Links = append(m.Links, link)
	}
	return m
}

// wantsPage reports whether a request is a reader's. Programs get their errors as JSON.
func wantsPage(r *http.Request) bool {
	format, err := pages.ParseFormat(r.URL.Query().Get("format"))
	isData := err == nil && format.Name != "html" || strings.Contains(r.Header.Get("Accept"), "application/json")
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && !isData && !programsRoute.MatchString(r.URL.Path)
}

// refusePage says what went wrong, and lists the pages that there are.
func (d *Daemon) refusePage(w http.ResponseWriter, r *http.Request, status int, cause error) error {
	root := strings.Repeat("../", max(strings.Count(r.URL.EscapedPath(), "/")-1, 0))
	page, err := d.drawn(w, r, cause.Error(), func(ctx context.Context, page io.Writer) error {
		overview, _ := report.List(ctx, d.publisher(), d.setup.Load().Config) // the cause is worth showing without it
		return pages.WriteHTML(page, pages.OfRefusal(http.StatusText(status), cause, overview, root))
	})
	if err == nil {
		send(w, status, "text/html", page)
	}
	return err
}

func send(w http.ResponseWriter, status int, mediaType string, page []byte) {
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.Header().Set("Content-Security-Policy", pages.Policy)
	w.WriteHeader(status)
	_, _ = w.Write(page) // a client that has gone needs no error
}

// draw sends a page whole, or not at all.
func (d *Daemon) draw(w http.ResponseWriter, r *http.Request, mediaType string, write func(context.Context, io.Writer) error) error {
	page, err := d.drawn(w, r, "", write)
	if err == nil {
		send(w, http.StatusOK, mediaType, page)
	}
	return err
}

// drawn waits for a request's page, or for that of its fault. Others may be waiting for it too, so its drawing outlasts the request.
func (d *Daemon) drawn(w http.ResponseWriter, r *http.Request, fault string, write func(context.Context, io.Writer) error) ([]byte, error) {
	// The time for writing starts when the wait is over.
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Time{}) // it fails only if the client has gone
	page, err := d.drawings.get(r.Context(), pageKey{r.URL.Path, pageQuery(r).Encode(), fault, d.setup.Load()}, func() ([]byte, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), drawLimit)
		defer cancel()
		var page bytes.Buffer
		err := write(ctx, &page)
		return page.Bytes(), err
	})
	_ = control.SetWriteDeadline(time.Now().Add(writeLimit))
	if r.Context().Err() != nil {
		return nil, refuse(statusClientGone, "the connection was closed before the page was drawn")
	}
	return page, err
}

// pageQuery returns the parameters that a page depends on.
func pageQuery(r *http.Request) url.Values {
	query := r.URL.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool {
		return !slices.Contains([]string{"id", "partition", "library", "safety", "format", "from", "to"}, name)
	})
	return query
}
