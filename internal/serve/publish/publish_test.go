package publish

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/openmpi"
	"switchpoint/internal/testbed/madeup"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

var library = openmpi.New(mpi.Description{Identity: mpi.Identity{ID: "lib", Family: openmpi.Family, Version: "5.0.0"},
	Algorithms: []mpi.Algorithm{{Op: collectives.Bcast, Name: "chain", ID: 2}}})

func result(ranks, ppn, limit int, standing tuning.Standing) tuning.Result {
	var choices tuning.Choices
	if limit > 0 {
		choices.Protocols = []protocols.Setting{{Transport: protocols.SharedMemory, EagerLimit: limit, DefaultLimit: 4096}}
	}
	return tuning.Result{Layout: tuning.Layout{Ranks: ranks, PPN: ppn}, Standing: standing, Levels: []tuning.Level{{Safety: collectives.Strict, Choices: choices}}}
}

// ruled is result with a rule, so that files merged from it are like no measured layout's.
func ruled(ranks, ppn, limit int) tuning.Result {
	r := result(ranks, ppn, limit, tuning.First)
	r.Levels[0].Rules = collectives.Rules{{Op: collectives.Bcast, ToBytes: 8, Candidate: collectives.Candidate{Algorithm: "chain"}}}
	return r
}

func tuningOf(id string, results ...tuning.Result) tuning.Tuning {
	return tuning.Tuning{Format: tuning.Format, ID: id, Partition: "../a b", Library: "lib", Results: results}
}

func TestWhatEachLayoutIsServed(t *testing.T) {
	first := tuningOf("first", result(4, 4, 9000, tuning.First), result(16, 4, 17000, tuning.First), result(8, 1, 0, tuning.First))
	index, _ := Build(library, first, mpi.Index{}, nil)
	second := tuningOf("second", result(16, 4, 33000, tuning.NotBetter), result(32, 4, 33000, tuning.First))
	family := []tuning.Result{first.Results[0], first.Results[1], second.Results[1]}
	second.Results[1].Merges = madeup.Merges(family, library.Vet)
	index, _ = Build(library, second, index, first.Results)
	for layout, want := range map[[2]int]string{
		{16, 4}: "first 17000", {32, 4}: "second 33000", {4, 8}: "first 9000", {8, 1}: "first", {0, 1}: "first",
		{8, 4}: "second 9000", {8, 0}: "second 9000", {0, 0}: "second 9000",
		{64, 4}: "", {8, 2}: "", {2, 2}: "", {0, 2}: "",
	} {
		entry := index.Match(tuning.Layout{Ranks: layout[0], PPN: layout[1]}, collectives.Strict).Entry
		got := entry.Tuning
		for _, group := range entry.Level(collectives.Strict).Groups {
			got += " " + group.Variables[0].Value
		}
		if got != want {
			t.Errorf("%v: got %q, want %q", layout, got, want)
		}
	}
}

func TestMergedFilesAreServedOnlyIfVerified(t *testing.T) {
	index, _ := Build(library, tuningOf("first", ruled(4, 4, 9000), ruled(16, 4, 17000)), mpi.Index{}, nil)
	for ranks, want := range map[int]int{4: 2, 8: 0, 16: 2} {
		entry := index.Match(tuning.Layout{Ranks: ranks, PPN: 4}, collectives.Strict).Entry
		if got := entry.Level(collectives.Strict).Groups; len(got) != want {
			t.Errorf("%d ranks get %v", ranks, got)
		}
	}
}

func TestALaterNightMakesUpForAMergeThatWasLeftOut(t *testing.T) {
	first := tuningOf("first", ruled(4, 4, 9000), ruled(16, 4, 17000))
	index, _ := Build(library, first, mpi.Index{}, nil)
	verified := result(16, 4, 33000, tuning.NotBetter)
	verified.Merges = madeup.Merges(first.Results, library.Vet)
	for _, night := range []tuning.Tuning{tuningOf("second", verified), tuningOf("third", verified), tuningOf("fourth", result(16, 4, 0, tuning.NotBetter))} {
		index, _ = Build(library, night, index, first.Results)
		entry := index.Match(tuning.Layout{Ranks: 8, PPN: 4}, collectives.Strict).Entry
		if groups := entry.Level(collectives.Strict).Groups; entry.Tuning != "second" || len(groups) != 2 {
			t.Errorf("after the %s night: %s serves %v", night.ID, entry.Tuning, groups)
		}
	}
}

func TestFilesAreForEverybodyAndStayInside(t *testing.T) {
	root := t.TempDir()
	defer syscall.Umask(syscall.Umask(0o077))
	dir := Dir(filepath.Join(root, "published"))
	tuned := tuningOf("id", result(2, 2, 9000, tuning.First))
	index, files := Build(library, tuned, mpi.Index{}, nil)
	if _, err := dir.WriteTuning(tuned, files, false); err != nil {
		t.Fatal(err)
	}
	if _, err := dir.WriteIndex(index, false); err != nil {
		t.Fatal(err)
	}
	if err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != root && (!strings.HasPrefix(path, string(dir)) || info.Mode()&0o026 != 0o004) {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	if indexes, err := Latest(dir, tuned.Partition); err != nil || len(indexes) != 1 {
		t.Errorf("read %d indexes: %v", len(indexes), err)
	}

	if err := os.WriteFile(dir.path(tuned.Partition, "lib", indexName), []byte(`{"format": 99}`), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Latest(dir, tuned.Partition); err == nil || !strings.Contains(err.Error(), "upgrade Switchpoint") {
		t.Errorf("a later format gave %v", err)
	}
}

func TestAMissingRulesFileIsNotServed(t *testing.T) {
	index, _ := Build(library, tuningOf("id", ruled(2, 2, 0)), mpi.Index{}, nil)
	if _, err := Serve(Dir(t.TempDir()), index, index.Entries[0], index.Entries[0].Level(collectives.Strict).Portion); err == nil {
		t.Error("it was served")
	}
}

func TestABriefIndexServesAJobAsTheWholeOneDoes(t *testing.T) {
	results := madeup.Verified([]tuning.Result{ruled(4, 4, 9000), ruled(16, 4, 9000), ruled(2, 1, 0)}, library.Vet)
	index, _ := Build(library, tuningOf("id", results...), mpi.Index{}, nil)
	dir := Dir(t.TempDir())
	if _, err := dir.WriteIndex(index, false); err != nil {
		t.Fatal(err)
	}
	whole, err := IndexNamed(dir, index.Partition, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, layout := range []tuning.Layout{{}, {Ranks: 16}, {Ranks: 8, PPN: 4}, {Ranks: 2, PPN: 1}, {Ranks: 99, PPN: 4}} {
		brief, err := IndexNamed(Brief{dir, func(mpi.Index) (tuning.Layout, error) { return layout, nil }}, index.Partition, "")
		if got, want := brief.Match(layout, collectives.Strict), whole.Match(layout, collectives.Strict); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v\n%+v\nwant %+v", layout, err, got, want)
		}
		if layout.Ranks > 0 && !slices.ContainsFunc(brief.Entries, func(e mpi.Entry) bool { return e.Levels == nil }) {
			t.Errorf("%s: all levels were read", layout)
		}
	}
}
