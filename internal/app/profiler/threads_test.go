package profiler

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The ranks' lines are fixtures, since the test machine may have one NUMA domain.
func TestCausesOnSeveralDomains(t *testing.T) {
	for lines, want := range map[string]string{
		"threads 8 8 1\ndomain 0 50 990000\ndomain 1 50 10000":  "Serial first touch",
		"threads 8 8 1\ndomain 0 50 480000\ndomain 1 50 520000": "",
		"threads 4 4 1\ndomain 0 0 990000\ndomain 1 50 10000":   "Threads run in other NUMA domains",
		"threads 8 16 0\ndomain 0 50 500":                       "Threads are unbound",
	} {
		folder := t.TempDir()
		text := "rank 0 1 1000000000\nhost h k 16\nregion 1 1000 8000 7900 0 0 4096 -\n" + lines + "\n"
		if err := os.WriteFile(filepath.Join(folder, "rank.whole"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		run, err := Read(folder)
		if err != nil {
			t.Fatal(err)
		}
		if found := run.OpenMP.Findings; len(found) != min(len(want), 1) || want != "" && !strings.HasPrefix(found[0].Cause, want) {
			t.Errorf("%q: got %v, want %q", lines, found, want)
		}
	}
}
