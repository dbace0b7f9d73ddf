package publish

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/tuning"
)

func TestAFolderWithoutChecksumsGainsThem(t *testing.T) {
	ruled := result(2, 2, 0, tuning.First)
	ruled.Levels[0].Rules = collectives.Rules{{Op: collectives.Bcast, ToBytes: 4242, Candidate: collectives.Candidate{Algorithm: "chain"}}}
	dir, tuned := Dir(t.TempDir()), tuningOf("id", ruled)
	index, files := Build(library, tuned, mpi.Index{}, nil)
	portion := index.Entries[0].Level(collectives.Strict).Portion
	folder := dir.path(tuned.Partition, "lib", "id", portion.Folder)
	repair := func(dryRun bool) bool {
		t.Helper()
		differed, err := dir.WriteTuning(tuned, files, dryRun)
		if err != nil {
			t.Fatal(err)
		}
		return differed
	}
	serve := func() error {
		_, err := Serve(dir, index, index.Entries[0], portion)
		return err
	}
	repair(false)
	if err := errors.Join(os.Remove(filepath.Join(folder, jobenv.SumsName)), serve()); err != nil || repair(true) {
		t.Fatalf("a folder as release 1.0.0 left it counts as damaged: %v", err)
	}
	repair(false)
	for name, change := range map[string]func(string) string{
		"rules.conf":    func(text string) string { return strings.Replace(text, "4243", "4343", 1) },
		jobenv.SumsName: func(string) string { return "" },
	} {
		text, err := os.ReadFile(filepath.Join(folder, name))
		if err := errors.Join(err, os.WriteFile(filepath.Join(folder, name), []byte(change(string(text))), 0o644)); err != nil {
			t.Fatal(err)
		}
		if err := serve(); !errors.Is(err, ErrDamaged) {
			t.Errorf("a changed %s gave %v", name, err)
		}
		if !repair(false) || serve() != nil {
			t.Errorf("%s was not repaired: %v", name, serve())
		}
	}
}
