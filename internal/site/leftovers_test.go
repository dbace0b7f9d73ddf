package site

import (
	"bufio"
	"context"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// strays lists what is published and is neither the index nor a finished sweep's.
func (o office) strays() (paths []string) {
	o.Helper()
	sweeps, err := o.History.Sweeps(o.Context(), store.Filter{Complete: true})
	if err == nil {
		err = fs.WalkDir(os.DirFS(filepath.Join(string(o.Published), "local", "lib")), ".", func(path string, _ fs.DirEntry, err error) error {
			top, _, _ := strings.Cut(path, "/")
			finished := slices.ContainsFunc(sweeps, func(s store.Sweep) bool { return s.ID == top })
			if path != "." && path != "current.json" && (!finished || strings.Contains(path, "/.")) {
				paths = append(paths, path)
			}
			return err
		})
	}
	if err != nil {
		o.Fatal(err)
	}
	return paths
}

func TestKilledPublishesLeaveNothing(t *testing.T) {
	o, random := newOffice(t, Home(t.TempDir())), rand.New(rand.NewPCG(2, 2))
	for found, kills := 0, 0; found < 10; kills++ {
		if kills == 1000 {
			t.Fatal("too few kills came while files were written")
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		cmd := proc.Command(ctx, []string{publisherHome + "=" + string(o.Home)}, os.Args[0])
		output, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("the publisher did not start", err)
		}
		// Kill within the time of one commit, however long that is here.
		lines := bufio.NewScanner(output)
		lines.Scan()
		start := time.Now()
		if !lines.Scan() {
			t.Fatal("the publisher failed")
		}
		time.Sleep(time.Duration(random.Float64() * float64(time.Since(start))))
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // it was killed
		if cancel(); len(o.strays()) > 0 {
			found++
		}
		if checkRepair(t, o.Home); len(o.strays()) > 0 {
			t.Fatalf("a repair left %q", o.strays())
		}
	}
}

func TestCleaningSparesAPublishInProgress(t *testing.T) {
	o := newOffice(t, Home(t.TempDir()))
	o.night(tuning.First, false, 2)
	for range 10 {
		done := make(chan error, 1)
		go func() { _, err := publishNew(t.Context(), o.Home); done <- err }()
		for ; len(done) == 0; time.Sleep(time.Millisecond) {
			if _, err := o.Republish(t.Context(), store.Filter{}, false); err != nil {
				t.Fatal(err)
			}
		}
		if err := <-done; err != nil || served(t, o.Home) == "" {
			t.Fatal(err)
		}
	}
}

// Release 1.0.0 wrote a tuning's folder under its final name.
func TestOnlyWhatNoJobCanHaveIsALeftover(t *testing.T) {
	o, c := newOffice(t, Home(t.TempDir())), config.Default()
	current := o.night(tuning.First, false, 2)
	for _, id := range []string{"half", "whole"} {
		record := store.Sweep{ID: id, Partition: "local", Status: store.Running, Started: time.Now().AddDate(0, 0, -10)}
		if err := o.History.Begin(t.Context(), record, library.Describe(), nil, []byte("{}")); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"half/tuning.json", ".current.json8231", "whole/index.json", "anothers/tuning.json", ".nfs0001"} {
		path := filepath.Join(string(o.Published), "local", "lib", name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, nil, 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	kept := []string{".nfs0001", "anothers", "anothers/tuning.json", "whole", "whole/index.json"}
	if _, err := o.Prune(t.Context(), c); err != nil || !slices.Equal(o.strays(), kept) {
		t.Errorf("%q are left: %v", o.strays(), err)
	}
	c.KeepTuningsDays = 5
	if _, err := o.Prune(t.Context(), c); err != nil || !slices.Equal(o.strays(), kept[:3]) {
		t.Errorf("after keep_tunings_days, %q are left: %v", o.strays(), err)
	}
	o.serves(2, current)
}
