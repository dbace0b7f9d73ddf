package remote

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/openmpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/tuning"
)

func TestOnlyWholeFilesAreCopiedAndServed(t *testing.T) {
	library := openmpi.New(mpi.Description{Identity: mpi.Identity{ID: "lib", Family: openmpi.Family, Version: "5.0.0"},
		Algorithms: []mpi.Algorithm{{Op: collectives.Bcast, Name: "chain", ID: 2}}})
	rules := collectives.Rules{{Op: collectives.Bcast, ToBytes: 8, Candidate: collectives.Candidate{Algorithm: "chain"}}}
	tuned := tuning.Tuning{Format: tuning.Format, ID: "id", Partition: "p", Library: "lib", Results: []tuning.Result{{
		Layout: tuning.Packed(2, 2), Standing: tuning.First,
		Levels: []tuning.Level{{Safety: collectives.Strict, Choices: tuning.Choices{Rules: rules}}},
	}}}
	index, files := publish.Build(library, tuned, mpi.Index{}, nil)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, hasSums := range []bool{true, false} {
		dir := t.TempDir()
		_, err := publish.Dir(dir).WriteTuning(tuned, files, false)
		must(err)
		entry := index.Entries[0]
		portion := entry.Level(collectives.Strict).Portion
		original := filepath.Join(dir, "p/lib/id", portion.Folder, "rules.conf")
		whole, err := os.ReadFile(original)
		must(err)
		if !hasSums {
			must(os.RemoveAll(filepath.Join(filepath.Dir(original), "SHA256SUMS")))
		}
		// Every line but the last.
		cut := whole[:strings.LastIndex(strings.TrimSpace(string(whole)), "\n")+1]

		daemon := httptest.NewServer(http.StripPrefix("/v1/files/", http.FileServer(http.Dir(dir))))
		defer daemon.Close()
		server, err := New(t.Context(), daemon.URL, t.TempDir())
		must(err)
		must(os.WriteFile(original, cut, 0o644))
		if _, err := publish.Serve(server, index, entry, portion); err == nil || !strings.Contains(err.Error(), "rules.conf is damaged") {
			t.Errorf("checksums %v: the daemon's damaged file gave %v", hasSums, err)
		}
		must(os.WriteFile(original, whole, 0o644))
		for _, when := range []string{"the daemon's file was repaired", "the copy was damaged"} {
			groups, err := publish.Serve(server, index, entry, portion)
			must(err)
			copied := groups[0].Variables[len(groups[0].Variables)-1].Value
			if got, err := os.ReadFile(copied); err != nil || string(got) != string(whole) {
				t.Errorf("checksums %v: after %s, the copy is not whole (%v)", hasSums, when, err)
			}
			must(os.WriteFile(copied, cut, 0o644))
		}
	}
}
