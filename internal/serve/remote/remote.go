// Package remote reads a published directory through its daemon.
package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/tuning"
)

const (
	// requestLimit is how long a job's start may wait for us.
	requestLimit   = 5 * time.Second
	maxAnswerBytes = 64 << 20
	filesRoute     = "/v1/files/"
)

// A Listing is the answer to GET /v1/indexes.
type Listing struct {
	// Dir is where the daemon's host has the published directory.
	Dir     string      `json:"dir"`
	Indexes []mpi.Index `json:"indexes"`
}

// A Server is a publish.Source.
type Server struct {
	ctx   context.Context // a Source's methods take none, as files need none
	base  *url.URL
	cache string
	dir   string
}

// New returns the daemon at an address. Files that this machine lacks are copied
// into cache, which a job's nodes must then see.
func New(ctx context.Context, address, cache string) (*Server, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("bad server %q: write it like http://head:9757", address)
	}
	return &Server{ctx: ctx, base: base, cache: filepath.Join(cache, digest.Of(base.String()))}, nil
}

func (s *Server) String() string { return s.base.Redacted() }

func (s *Server) get(path string, query url.Values) ([]byte, error) {
	ctx, cancel := context.WithTimeout(s.ctx, requestLimit)
	defer cancel()
	address := *s.base
	address.Path, address.RawQuery = strings.TrimSuffix(address.Path, "/")+path, query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the server does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound && strings.HasPrefix(path, filesRoute) {
		return nil, fmt.Errorf("%s: %w: see 'switchpoint doctor' on that host", address.Redacted(), fs.ErrNotExist)
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s: check that it is Switchpoint's daemon, and see its log", address.Redacted(), response.Status)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
}

// Indexes implements publish.Source.
func (s *Server) Indexes(partition string) iter.Seq2[mpi.Index, error] {
	return func(yield func(mpi.Index, error) bool) {
		var listing Listing
		text, err := s.get("/v1/indexes", url.Values{"partition": {partition}})
		if err == nil && json.Unmarshal(text, &listing) != nil {
			err = fmt.Errorf("%s gives no list of tunings: check that it is Switchpoint's daemon", s)
		}
		if err != nil {
			yield(mpi.Index{}, err)
			return
		}
		s.dir = listing.Dir
		for _, index := range listing.Indexes {
			var err error
			if index.Format > mpi.IndexFormat {
				err = fmt.Errorf("%s serves format %d and this version reads up to %d: upgrade Switchpoint", s, index.Format, mpi.IndexFormat)
			}
			if !yield(index, err) {
				return
			}
		}
	}
}

// Note has the daemon note that a job asks for a layout.
func (s *Server) Note(partition string, layout tuning.Layout) {
	query := url.Values{"partition": {partition}, "ranks": {fmt.Sprint(layout.Ranks)}}
	if layout.PPN > 0 {
		query.Set("ppn", fmt.Sprint(layout.PPN))
	}
	_, _ = s.get("/v1/env", query) // asking is all that it takes
}

// Read implements publish.Source. It keeps no copy.
func (s *Server) Read(name string) ([]byte, error) {
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%s names the file %q, which lies outside its directory", s, name)
	}
	if filepath.IsAbs(s.dir) {
		if content, err := publish.Dir(s.dir).Read(name); err == nil {
			return content, nil
		}
	}
	return s.get(filesRoute+name, nil)
}

// Local implements publish.Source. A tuning's files never change, so a copy serves
// for as long as it passes the check.
func (s *Server) Local(name string, check func([]byte) error) (string, error) {
	for _, dir := range []string{s.dir, s.cache} {
		if filepath.IsAbs(dir) && filepath.IsLocal(name) {
			if path, err := publish.Dir(dir).Local(name, check); err == nil {
				return path, nil
			}
		}
	}
	content, err := s.Read(name)
	if err != nil {
		return "", err
	}
	if err := check(content); err != nil {
		return "", publish.Damaged(s.String()+filesRoute+name, err)
	}
	copied := filepath.Join(s.cache, name)
	if err := os.MkdirAll(filepath.Dir(copied), 0o755); err != nil {
		return "", err
	}
	return copied, renameio.WriteFile(copied, content, 0o644, renameio.WithTempDir(filepath.Dir(copied)))
}
