package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// slowPages serves pages that take five seconds of a test's own clock. Each gives
// its query, and the state when its drawing began.
type slowPages struct {
	*Daemon
	state, drawn, drawing atomic.Int64
}

func (s *slowPages) get(ctx context.Context, target string) (int, string) {
	w := httptest.NewRecorder()
	r := httptest.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err := s.draw(w, r, "text/plain", func(ctx context.Context, page io.Writer) error {
		defer s.drawing.Add(-1)
		if s.drawing.Add(1) > 1 {
			return errors.New("two pages are drawn at once")
		}
		s.drawn.Add(1)
		fmt.Fprint(page, r.URL.RawQuery, " ", s.state.Load())
		time.Sleep(5 * time.Second)
		return ctx.Err()
	}); err != nil {
		return 0, err.Error()
	}
	return w.Code, w.Body.String()
}

func newSlowPages() *slowPages { return &slowPages{Daemon: &Daemon{drawings: newDrawingQueue()}} }

func TestACrowdSharesDrawings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlowPages()
		var clients sync.WaitGroup
		for i := range 80 {
			clients.Go(func() {
				query := fmt.Sprint("id=", i%8)
				if code, page := s.get(t.Context(), "/report?"+query); code != http.StatusOK || page != query+" 0" {
					t.Errorf("%s: got %d, %s", query, code, page)
				}
			})
		}
		// The first drawing began before the others asked for it.
		if clients.Wait(); s.drawn.Load() > 9 {
			t.Errorf("8 pages took %d drawings", s.drawn.Load())
		}
	})
}

func TestAPageIsNoOlderThanItsRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlowPages()
		go s.get(t.Context(), "/")
		synctest.Wait()
		s.state.Store(1)
		if _, page := s.get(t.Context(), "/"); page != " 1" {
			t.Errorf("got %q", page)
		}
	})
}

func TestClientsThatLeaveCostOthersNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSlowPages()
		// One leaves while it waits alone, and one while it draws for another.
		for _, leaver := range []struct {
			target string
			after  time.Duration
		}{{"/", time.Minute}, {"/report?id=unwanted", time.Second}, {"/report?id=1", 7 * time.Second}} {
			ctx, cancel := context.WithTimeout(t.Context(), leaver.after)
			defer cancel()
			go s.get(ctx, leaver.target)
			synctest.Wait()
		}
		if _, page := s.get(t.Context(), "/report?id=1"); page != "id=1 0" || s.drawn.Load() != 2 {
			t.Errorf("got %q after %d drawings", page, s.drawn.Load())
		}
		if synctest.Wait(); len(s.drawings.waiting) > 0 {
			t.Error(s.drawings.waiting)
		}
	})
}
