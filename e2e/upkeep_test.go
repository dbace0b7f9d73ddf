package e2e_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"switchpoint/internal/site"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/store"
)

// heir returns a user of a copy of release 1.0.0's home.
func heir(t *testing.T, home string) *user {
	t.Helper()
	if err := os.CopyFS(home, os.DirFS("testdata/frozen/1.0.0/home")); err != nil {
		t.Fatal(err)
	}
	env := append(testbed.Env(t), "SWITCHPOINT_HOME="+home, "GORACE=atexit_sleep_ms=0")
	return &user{T: t, home: home, env: env, prefix: []string{program}}
}

func TestAHistoryThatWasCutShortIsRefused(t *testing.T) {
	for _, size := range []int64{0, 1, 50, 4096, 100_000, 270_000} {
		u := heir(t, t.TempDir())
		path := filepath.Join(u.home, "history.db")
		if err := os.Truncate(path, size); err != nil {
			t.Fatal(err)
		}
		for _, repair := range []string{"--repair=false", "--repair"} {
			got := u.expect(1, u.command("doctor", repair, "--mpirun", "/nowhere"))
			if !strings.Contains(got, "failed   history") || !strings.Contains(got, "restore it from a backup") {
				t.Errorf("with %d bytes:\n%s", size, got)
			}
		}
		for _, command := range []string{"history", "status", "prune", "rollback", "export", "report"} {
			u.expectError(1, u.command(command), "restore it from a backup")
		}
		if info, err := os.Stat(path); err != nil || info.Size() != size {
			t.Fatalf("a history of %d bytes was written to: %v", size, err)
		}
		// After the other advice, what is still served has no history.
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		if got := u.expect(1, u.command("doctor", "--mpirun", "/nowhere")); !strings.Contains(got, "warning  published") {
			t.Error(got)
		}
	}
}

func TestAFullDiskLeavesTheHistoryOfARelease(t *testing.T) {
	testbed.NeedRoot(t)
	home := t.TempDir()
	if err := syscall.Mount("tmpfs", home, "tmpfs", 0, "size=4m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(home, 0) })
	u, elsewhere := heir(t, home), t.TempDir()
	u.env = append(u.env, "TMPDIR="+elsewhere)
	u.configure("keep_samples_days = 1\nstale_after_days = 0\n")
	want := heir(t, t.TempDir())
	sweeps := want.expect(0, want.command("history", "--json"))
	fill := func() {
		if err := site.Home(home).PostComparison(tuning.Comparison{Format: tuning.ComparisonFormat, ID: "waiting"}); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(home, "filler"), make([]byte, 4<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal("the disk is not full:", err)
		}
	}
	// First as the release left it, and then as this version has opened it.
	for _, backup := range []string{"old.db", "new.db"} {
		fill()
		if got := u.expect(0, u.command("history", "--json")); got != sweeps {
			t.Errorf("got %s, want %s", got, sweeps)
		}
		status := u.command("status", "--json")
		if _ = status.Run(); !strings.Contains(status.stdout.String(), "last_sweep") {
			t.Errorf("status: %s%s", &status.stdout, &status.stderr)
		}
		u.expect(0, u.command("export"))
		if got := u.expect(1, u.command("doctor", "--mpirun", "/nowhere")); !strings.Contains(got, "'switchpoint prune'") {
			t.Error(got)
		}
		u.expectError(1, u.command("backup", filepath.Join(home, backup)), "choose another disk")
		u.expect(0, u.command("backup", filepath.Join(elsewhere, backup)))
		restored, err := store.Open(t.Context(), filepath.Join(elsewhere, backup))
		if err != nil {
			t.Fatal(err)
		}
		found, err := restored.Publications(t.Context(), store.Filter{})
		if err := errors.Join(err, restored.Check(t.Context()), restored.Close()); err != nil || len(found) != 1 {
			t.Fatal(found, err)
		}
		u.expectError(1, u.command("rollback"), "free some space")
		if err := os.Remove(filepath.Join(home, "filler")); err != nil {
			t.Fatal(err)
		}
		u.expect(0, u.command("history"))
	}
	fill()
	u.expect(0, u.command("prune"))
	if left, _ := os.ReadDir(elsewhere); len(left) != 2 {
		t.Errorf("beside the backups: %v", left)
	}
}

func TestWhatWasStoredButNotServedIsFinished(t *testing.T) {
	u := heir(t, t.TempDir())
	indexes, _ := filepath.Glob(filepath.Join(u.home, "published", "local", "*", "current.json"))
	served, err := os.ReadFile(indexes[0])
	// As if the sweep had been killed just before it wrote the index.
	if err := errors.Join(err, os.Remove(indexes[0])); err != nil {
		t.Fatal(err)
	}
	u.expectError(0, u.command("sweep", "--resume", "--partition", "local"), "is now published")
	u.expectError(2, u.command("sweep", "--resume", "--partition", "local"), "no unfinished sweep")
	// And so the rollback.
	u.expect(0, u.command("rollback"))
	if err := os.WriteFile(indexes[0], served, 0o644); err != nil {
		t.Fatal(err)
	}
	if got := u.expect(0, u.command("rollback")); !strings.Contains(got, "This finished it") || !strings.Contains(got, "gets the default") {
		t.Error(got)
	}
}
