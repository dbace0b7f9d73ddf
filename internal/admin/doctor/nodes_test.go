package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
)

func TestANodeNeedsOnlyTheTuningsOwnFiles(t *testing.T) {
	folder := t.TempDir()
	shim, lost := filepath.Join(folder, "shim.so"), filepath.Join(folder, "rules")
	if err := os.WriteFile(shim, []byte("code"), 0o644); err != nil {
		t.Fatal(err)
	}
	view := Look(jobenv.Tuned([]string{"LD_PRELOAD=/users/own.so"}, "id", []tuning.Variable{
		{Name: "LD_PRELOAD", Value: shim, Separator: ":"}, {Name: "LD_LIBRARY_PATH", Value: folder, Separator: ":"}, {Name: "RULES", Value: lost},
	}))
	if !slices.Equal(view.Unreadable, []string{lost}) {
		t.Error(view.Unreadable)
	}
}
