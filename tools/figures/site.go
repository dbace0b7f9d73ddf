package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/site"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// An archive is a home that is filled with copies of one real sweep.
type archive struct {
	site.Publisher
	real   tuning.Tuning
	nights int
	// date is that of the next night, unless it is today.
	date time.Time
}

// night publishes the real tuning as another night's, of a library's nth build.
func (a *archive) night(ctx context.Context, build int) error {
	description, err := a.History.Library(ctx, a.real.Library)
	if err != nil {
		return err
	}
	t := a.real
	a.nights++
	if t.ID, t.Created = fmt.Sprintf("night-%05d", a.nights), cmp.Or(a.date, time.Now()); build > 0 {
		description.ID, description.Parts[0].Stamp, description.Parts[0].Hash = fmt.Sprint("earlier-", build), "1@1", "another"
	}
	t.Library = description.ID
	library, err := libraries.Open(description)
	if err == nil {
		err = a.History.Begin(ctx, store.Sweep{ID: t.ID, Partition: t.Partition, Status: store.Running, Started: t.Created}, description, nil, []byte("{}"))
	}
	if err == nil {
		_, err = a.Commit(ctx, t, library, "", false)
	}
	return err
}

func tenYears(ctx context.Context, b bed) error {
	const nights, builds = 3650, 40
	fmt.Printf("One real sweep, published on each of %d nights, with %d upgrades of the library\n", nights, builds)
	home := site.Home(filepath.Join(b.folder, "home"))
	history, err := home.Open(ctx)
	if err != nil {
		return err
	}
	defer history.Close()
	a := &archive{Publisher: site.Publisher{History: history, Home: home, Published: home.Published()}}
	if a.real, err = decoded[tuning.Tuning](ctx, b, "sweep", "--budget", "40s"); err != nil {
		return err
	}
	for night := range nights {
		if err := a.night(ctx, (nights-1-night)*(builds+1)/nights); err != nil {
			return err
		}
	}
	return errors.Join(b.timeCommand(ctx, 20, "env", "--require"), b.timeCommand(ctx, 200, "history"),
		b.serve(ctx, nil, func(url string, pid int) error { return a.load(ctx, url, pid) }))
}

func (a *archive) load(ctx context.Context, url string, pid int) error {
	before := a.nights
	answered, failed, err := hammer(ctx, url+"/v1/env?require&ranks=2", func() error { return a.night(ctx, 0) })
	if err != nil {
		return err
	}
	figure(fmt.Sprintf("/v1/env, requests a second, over %d publications", a.nights-before), answered, ">=", 5000)
	figure("/v1/env, errors", failed, "<=", 0)
	time.Sleep(5 * time.Second)
	resident, _ := megabytes(pid, "VmRSS")
	figure("the daemon's memory when it is idle again, MB", resident, "<=", 50)
	return nil
}

// hammer asks for a URL on many connections, and publishes ten times a second meanwhile.
func hammer(ctx context.Context, url string, publish func() error) (perSecond, failures float64, err error) {
	const connections, length = 16, 10 * time.Second
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}, Timeout: length}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, 0, err
	}
	var answered, failed atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for range connections {
		group.Go(func() error {
			for time.Since(start) < length {
				response, err := client.Do(request)
				if err == nil {
					_, err = io.Copy(io.Discard, response.Body)
					response.Body.Close()
				}
				if answered.Add(1); err != nil || response.StatusCode != http.StatusOK {
					failed.Add(1)
				}
			}
			return nil
		})
	}
	for ; time.Since(start) < length && err == nil; time.Sleep(100 * time.Millisecond) {
		err = publish()
	}
	err = errors.Join(err, group.Wait())
	return float64(answered.Load()) / time.Since(start).Seconds(), float64(failed.Load()), err
}
