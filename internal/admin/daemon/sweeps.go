package daemon

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/site"
	"switchpoint/internal/site/config"
	"switchpoint/store"
)

const usualSweeps, mostSweeps = 100, 10_000

func (d *Daemon) listSweeps(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	filter := store.Filter{Partition: query.Get("partition"), Library: query.Get("library"), Limit: usualSweeps}
	if query.Has("limit") {
		if filter.Limit, _ = strconv.Atoi(query.Get("limit")); filter.Limit < 1 || filter.Limit > mostSweeps {
			return refuse(http.StatusBadRequest, "limit must be a whole number from 1 to %d", mostSweeps)
		}
	}
	sweeps, err := d.setup.Load().Home.Sweeps(r.Context(), d.history, filter)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, append([]store.Sweep{}, sweeps...))
}

// A sweepRequest can only name what the configuration defines.
type sweepRequest struct {
	Partition config.Name `json:"partition"`
	// Library is empty for all of the partition's.
	Library string `json:"library"`
}

func (d *Daemon) startSweep(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	s := d.setup.Load()
	if err := authorise(w, r, s.token); err != nil {
		return err
	}
	var request sweepRequest
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); errors.As(err, new(*http.MaxBytesError)) {
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", maxBodyBytes)
	} else if _, more := decoder.Token(); err != nil || !errors.Is(more, io.EOF) {
		return refuse(http.StatusBadRequest, `the body must be like {"partition": "batch"}, and may also name a "library"`)
	}
	settings, defined := s.Config.Partitions[request.Partition]
	if !defined {
		return refuse(http.StatusBadRequest, "the configuration has no partition %q: choose from %q", request.Partition, slices.Sorted(maps.Keys(s.Config.Partitions)))
	}
	libraries := settings.LibraryNames()
	if request.Library != "" {
		if _, _, err := settings.WithLibrary(request.Library); err != nil {
			return refusal{http.StatusBadRequest, err}
		}
		libraries = []string{request.Library}
	}
	others, err := s.Home.Sweeps(r.Context(), d.history, store.Filter{Partition: string(request.Partition), Active: true})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(others, store.Sweep.Active) || !d.round(ctx, request.Partition, libraries, "it was asked for") {
		return refusal{http.StatusConflict, site.ErrBusy}
	}
	return reply(w, http.StatusAccepted, request)
}

func authorise(w http.ResponseWriter, r *http.Request, token string) error {
	if token == "" {
		return refuse(http.StatusForbidden, "starting sweeps over HTTP is off: set token_file in the configuration")
	}
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return refuse(http.StatusUnauthorized, "send the token in a header: Authorization: Bearer TOKEN")
	}
	return nil
}
