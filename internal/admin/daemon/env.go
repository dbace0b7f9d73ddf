package daemon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/serve/remote"
	"switchpoint/internal/site/config"
	"switchpoint/internal/tuning"
)

// A parameter is read and checked as the flag of the same name is.
type parameter struct {
	name  string
	value pflag.Value
}

func parse(query url.Values, parameters ...parameter) error {
	for _, p := range parameters {
		if text := query.Get(p.name); text != "" {
			if err := p.value.Set(text); err != nil {
				return refuse(http.StatusBadRequest, "%s: %w", p.name, err)
			}
		}
	}
	return nil
}

func (d *Daemon) request(query url.Values) (serve.Request, error) {
	s := d.setup.Load()
	partition, safety := s.Config.Partition, s.Config.Safety
	ranks, ppn := config.Counts{0}, config.Counts{0}
	var only serve.Only
	if err := parse(query, parameter{"partition", &partition}, parameter{"safety", &safety},
		parameter{"ranks", &ranks}, parameter{"ppn", &ppn}, parameter{"only", &only}); err != nil {
		return serve.Request{}, err
	}
	if len(ranks) > 1 || len(ppn) > 1 {
		return serve.Request{}, refuse(http.StatusBadRequest, "ranks and ppn take one number each")
	}
	return serve.Request{
		Published: cachedDir{s.Published, &d.indexes}, Partition: string(partition), Safety: collectives.Safety(safety),
		Layout: tuning.Layout{Ranks: ranks[0], PPN: ppn[0]}, Tuning: query.Get("tuning"), Only: only,
		Deny: collectives.Denials(s.Config.For(partition).Deny),
	}, nil
}

func (d *Daemon) env(w http.ResponseWriter, r *http.Request) error {
	s, query := d.setup.Load(), r.URL.Query()
	request, err := d.request(query)
	if err != nil {
		return err
	}
	d.notes.add(note{s.Published.Requests(request.Partition), request.Layout})
	a, err := d.answers.get(question{r.URL.RawQuery, s, s.Published.Changed(request.Partition)}, func() (answer, error) { return settingsFor(request, query) })
	if err == nil {
		w.Header().Set("Content-Type", a.mediaType)
		_, _ = w.Write(a.body) // a client that has gone needs no error
	}
	return err
}

// settingsFor answers as env would for a user who has no settings of their own.
func settingsFor(request serve.Request, query url.Values) (answer, error) {
	index, err := publish.IndexNamed(request.Published, request.Partition, query.Get("library"))
	if errors.As(err, &publish.AmbiguousError{}) {
		return answer{}, refusal{http.StatusBadRequest, err}
	} else if file := index.Library.ChangedHere(); file != "" {
		err = fmt.Errorf("the MPI library has changed since it was tuned (%s)", file)
	}
	settings := request.Untuned(err)
	if err == nil {
		settings, err = request.SettingsFrom(index)
	}
	if err != nil && query.Has("require") {
		return answer{}, refusal{http.StatusNotFound, err}
	}
	name := cmp.Or(query.Get("format"), "json")
	if name == "json" {
		text, err := json.Marshal(settings)
		return answer{"application/json", append(text, '\n')}, err
	}
	format, err := jobenv.ParseFormat(name)
	if err != nil {
		return answer{}, refusal{http.StatusBadRequest, err}
	}
	text, err := format.Write(settings.Change)
	return answer{"text/plain; charset=utf-8", []byte(text)}, err
}

func (d *Daemon) listIndexes(w http.ResponseWriter, r *http.Request) error {
	request, err := d.request(r.URL.Query())
	if err != nil {
		return err
	}
	listing := remote.Listing{Dir: request.Published.String(), Indexes: []mpi.Index{}}
	for index, err := range request.Published.Indexes(request.Partition) {
		if err != nil {
			d.log.Error(err)
		} else {
			listing.Indexes = append(listing.Indexes, index)
		}
	}
	return reply(w, http.StatusOK, listing)
}

func (d *Daemon) file(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	// Users write there, and to open a pipe of theirs would never end.
	if slices.Contains(strings.Split(name, "/"), publish.DemandName) {
		return refuse(http.StatusNotFound, "no file %q is published", name)
	}
	if file, err := os.OpenInRoot(string(d.setup.Load().Published), name); err == nil {
		defer file.Close()
		// Whatever else somebody keeps in that folder stays as private as it is.
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Mode()&0o004 != 0 {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			http.ServeContent(w, r, "", info.ModTime(), file)
			return nil
		}
	}
	return refuse(http.StatusNotFound, "no file %q is published", name)
}
