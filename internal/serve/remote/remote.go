// Package remote reads a published directory through its daemon.
package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/digest"
)

const (
	// requestLimit is how long a job's start may wait for us.
	requestLimit   = 5 * time.Second
	maxAnswerBytes = 64 << 20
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
	if response.StatusCode != http.StatusOK {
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

// Local implements publish.Source. A tuning's files never change, so a copy stays good.
func (s *Server) Local(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s names the file %q, which lies outside its directory", s, name)
	}
	copied := filepath.Join(s.cache, name)
	for _, path := range []string{filepath.Join(s.dir, name), copied} {
		if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	content, err := s.get("/v1/files/"+name, nil)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(copied), 0o755)
	}
	if err != nil {
		return "", err
	}
	return copied, renameio.WriteFile(copied, content, 0o644, renameio.WithTempDir(filepath.Dir(copied)))
}
