package site

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/openmpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/testbed"
	"switchpoint/internal/testbed/madeup"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// publisherHome makes the test program publish into that home until it is killed.
const publisherHome = "TEST_PUBLISHER_HOME"

func TestMain(m *testing.M) {
	if home := os.Getenv(publisherHome); home != "" {
		for {
			id, err := publishNew(context.Background(), Home(home))
			if err != nil {
				panic(err)
			}
			fmt.Println(id)
		}
	}
	m.Run()
}

// library is any that Open MPI's package will write files for.
var library = openmpi.New(mpi.Description{Identity: mpi.Identity{ID: "lib"}, Algorithms: []mpi.Algorithm{{Op: collectives.Bcast, Name: "a", ID: 1}}})

// sweep commits a tuning whose one rule ends at a size that its id gives.
func (pub Publisher) sweep(ctx context.Context, standing tuning.Standing, staging bool, ranks ...int) (tuning.Tuning, error) {
	end := 1e8 + rand.IntN(1e8)
	level := tuning.Level{Safety: collectives.Strict, Choices: tuning.Choices{Rules: collectives.Rules{
		{Op: collectives.Bcast, ToBytes: end - 1, Candidate: collectives.Candidate{Algorithm: "a"}},
	}}}
	t := tuning.Tuning{ID: fmt.Sprint(end), Partition: "local", Library: "lib", Created: time.Now()}
	for _, count := range ranks {
		t.Results = append(t.Results, tuning.Result{Layout: tuning.Layout{Ranks: count, PPN: 1}, Standing: standing, Levels: []tuning.Level{level}})
	}
	// The files for the counts between are verified, whichever results they are merged from.
	_, current, err := pub.Current(ctx, t.Partition, t.Library)
	if err != nil {
		return t, err
	}
	current = slices.DeleteFunc(current, func(r tuning.Result) bool { return slices.Contains(ranks, r.Ranks) })
	t.Results[0].Merges = slices.Concat(madeup.Merges(t.Results, library.Vet), madeup.Merges(slices.Concat(current, t.Results), library.Vet))
	record := store.Sweep{ID: t.ID, Partition: t.Partition, Status: store.Running, Started: time.Now().AddDate(0, 0, -10)}
	if err := pub.History.Begin(ctx, record, library.Describe(), nil, []byte("{}")); err != nil {
		return t, err
	}
	if err := pub.History.AddLaunch(ctx, t.ID, store.Launch{}); err != nil {
		return t, err
	}
	return pub.Commit(ctx, t, library, "", staging)
}

func publishNew(ctx context.Context, home Home) (string, error) {
	history, err := home.Open(ctx)
	if err != nil {
		return "", err
	}
	defer history.Close()
	t, err := Publisher{history, home, home.Published()}.sweep(ctx, tuning.Better, false, 2)
	return t.ID, err
}

// served returns the tuning that jobs get, or "", having checked that it is whole.
func served(t *testing.T, home Home) string { return servedOn(t, home, 2) }

func servedOn(t *testing.T, home Home, ranks int) string {
	t.Helper()
	index, err := publish.IndexNamed(home.Published(), "local", "")
	if err != nil {
		t.Fatal(err)
	}
	match := index.Match(tuning.Layout{Ranks: ranks}, collectives.Strict)
	entry, fits := match.Entry, match.IsServed()
	if !fits {
		return ""
	}
	groups, err := publish.Serve(home.Published(), index, entry, entry.Level(collectives.Strict).Portion)
	if err != nil {
		t.Fatal(err)
	}
	if rules, err := os.ReadFile(groups[0].Variables[1].Value); err != nil || !strings.Contains(string(rules), entry.Tuning+" 0 0 0") {
		t.Fatalf("tuning %s has the rules %q: %v", entry.Tuning, rules, err)
	}
	if _, err := publish.Tuning(home.Published(), "local", "lib", entry.Tuning); err != nil {
		t.Fatal(err)
	}
	return entry.Tuning
}

// checkRepair checks that the history is sound and has the sweeps that were said
// to have finished, and that a repair serves the newest.
func checkRepair(t *testing.T, home Home, finished ...string) {
	t.Helper()
	history, err := home.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer history.Close()
	if err := history.Check(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := (Publisher{history, home, home.Published()}).Republish(t.Context(), store.Filter{}, false); err != nil {
		t.Fatal(err)
	}
	all, err := history.Sweeps(t.Context(), store.Filter{})
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range finished {
		if !slices.ContainsFunc(all, func(s store.Sweep) bool { return s.ID == id && s.Status == store.Finished }) {
			t.Errorf("sweep %s is lost", id)
		}
	}
	newest := all[slices.IndexFunc(all, func(s store.Sweep) bool { return s.Status == store.Finished })]
	if got := served(t, home); got != newest.ID {
		t.Errorf("%s is served, but %s finished last", got, newest.ID)
	}
}

func TestAKillLeavesTheOldTuningOrTheNew(t *testing.T) {
	home, random := Home(t.TempDir()), rand.New(rand.NewPCG(1, 1))
	var finished []string
	for range 200 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		cmd := proc.Command(ctx, []string{publisherHome + "=" + string(home)}, os.Args[0])
		cmd.Stderr = os.Stderr
		output, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("the publisher did not start", err)
		}
		// Kill within the time of one commit, however long that is here.
		lines := bufio.NewScanner(output)
		lines.Scan()
		start := time.Now()
		lines.Scan()
		finished = append(finished, lines.Text())
		for end := time.Now().Add(time.Duration(random.Float64() * float64(time.Since(start)))); time.Now().Before(end); {
			if served(t, home) == "" {
				t.Fatal("a reader found nothing")
			}
		}
		if err := cmd.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		for lines.Scan() {
			finished = append(finished, lines.Text())
		}
		_ = cmd.Wait() // it was killed
		cancel()
		if served(t, home) == "" {
			t.Fatal("nothing is served")
		}
		checkRepair(t, home, finished...)
	}
}

func TestAFullDiskChangesNothing(t *testing.T) {
	testbed.NeedRoot(t)
	home := Home(t.TempDir())
	if err := syscall.Mount("tmpfs", string(home), "tmpfs", 0, "size=2m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(string(home), 0) })
	old, err := publishNew(t.Context(), home)
	if err != nil {
		t.Fatal(err)
	}
	// Leave one more page free each time, so that every write gets its turn to fail.
	filler, failures := filepath.Join(string(home), "filler"), 0
	for free := int64(0); ; free += 4096 {
		_ = os.WriteFile(filler, make([]byte, 2<<20), 0o644) // until the disk is full
		info, err := os.Stat(filler)
		if err != nil || os.Truncate(filler, info.Size()-free) != nil {
			t.Fatal("cannot size the filler", err)
		}
		if _, err = publishNew(t.Context(), home); err == nil {
			break
		}
		if failures++; !strings.Contains(err.Error(), "free some space") || served(t, home) != old {
			t.Fatalf("with %d bytes free: %v", free, err)
		}
	}
	if err := os.Remove(filler); err != nil || failures < 10 {
		t.Fatal(failures, err)
	}
	checkRepair(t, home)
}
