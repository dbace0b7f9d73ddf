package requests

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"switchpoint/internal/tuning"
)

var layout = tuning.Layout{Ranks: 8, PPN: 4}

func (f Folder) expect(t *testing.T, now time.Time, files int, want map[Request]int) {
	t.Helper()
	entries, _ := os.ReadDir(string(f))
	if got, err := f.Read(now); err != nil || !maps.Equal(got, want) || len(entries) != files {
		t.Errorf("%d files say %v (%v); want %d and %v", len(entries), got, err, files, want)
	}
}

func TestAThousandTasksLeaveOneNote(t *testing.T) {
	f, now := Folder(t.TempDir()), time.Now()
	var tasks sync.WaitGroup
	for range 1000 {
		tasks.Go(func() { f.Note(layout, now) })
	}
	tasks.Wait()
	for _, useless := range []tuning.Layout{{}, {PPN: 4}, {Ranks: 1, PPN: 1}, {Ranks: 1 << 40, PPN: 1}} {
		f.Note(useless, now)
	}
	f.expect(t, now, 1, map[Request]int{{os.Getuid(), layout}: 1})
}

func TestNotesStopGrowingAndExpire(t *testing.T) {
	f, now := Folder(t.TempDir()), time.Now()
	for hour := range 1000 {
		f.Note(layout, now.Add(time.Duration(hour)*time.Hour))
	}
	f.expect(t, now, 336, map[Request]int{{os.Getuid(), layout}: 336})
	names, _ := filepath.Glob(filepath.Join(string(f), "*"))
	for _, name := range names {
		if err := os.Chtimes(name, now, now.Add(-Window-time.Minute)); err != nil {
			t.Fatal(err)
		}
	}
	f.Note(layout, now)
	f.expect(t, now, 336, map[Request]int{{os.Getuid(), layout}: 1})
	if err := f.Clear(now); err != nil {
		t.Fatal(err)
	}
	f.expect(t, now, 1, map[Request]int{{os.Getuid(), layout}: 1})
}

func TestJunkIsNeitherCountedNorFollowed(t *testing.T) {
	f, now := Folder(t.TempDir()), time.Now()
	in := func(name string) string { return filepath.Join(string(f), name) }
	target := filepath.Join(t.TempDir(), "absent")
	own := fmt.Sprintf(nameFormat, os.Getuid(), 8, 4, now.Unix()/3600%336)
	err := errors.Join(os.Symlink(target, in(own)), unix.Mkfifo(in("v1-1-8-4-1"), 0o644), os.Mkdir(in("v1-1-8-4-2"), 0o755))
	// The first is a note of version 1, which every later release must read.
	for _, name := range []string{"v1-1000-64-32-335", "core", "v2-1-8-4-3", "v1-1-8-4-336", "v1-1-08-4-3", "v1-1-8-4-3~", "v1-1--8-4-3", "v1-1-2-4-3"} {
		err = errors.Join(err, os.WriteFile(in(name), nil, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	f.Note(layout, now)
	if _, err := os.Stat(target); err == nil {
		t.Error("a link was followed")
	}
	f.expect(t, now, 11, map[Request]int{{1000, tuning.Layout{Ranks: 64, PPN: 32}}: 1})
}

func TestNothingIsNotedBeforeTheFolderIsMade(t *testing.T) {
	f, now := Folder(filepath.Join(t.TempDir(), "requests")), time.Now()
	f.Note(layout, now)
	f.expect(t, now, 0, map[Request]int{})
}

func TestAHungNoteIsLeftBehind(t *testing.T) {
	hang, ended := make(chan struct{}), make(chan struct{})
	defer close(hang)
	Briefly(func() { <-hang; close(ended) })
	select {
	case <-ended:
		t.Error("the note did not hang")
	default:
	}
}
