package demand

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/serve/requests"
	"switchpoint/internal/site/config"
	"switchpoint/internal/tuning"
)

func demandOf(ranks, ppn int, nodeHours float64) tuning.Demand {
	return tuning.Demand{Layout: tuning.Layout{Ranks: ranks, PPN: ppn}, NodeHours: nodeHours}
}

func TestRanksThatTheAccountingLacks(t *testing.T) {
	shape := cluster.Shape{Nodes: 8, Cores: 4}
	asked := askedOf(map[requests.Request]int{
		{User: 1, Layout: tuning.Layout{Ranks: 4, PPN: 2}}: 3, {User: 1, Layout: tuning.Layout{Ranks: 8}}: 1,
		{User: 2, Layout: tuning.Layout{Ranks: 100_000, PPN: 1}}: 1,
	}, shape)
	got, guessed := accounted([]cluster.Usage{
		{User: 1, Nodes: 2, CPUs: 8, NodeHours: 40},
		{User: 2, Nodes: 3, CPUs: 24, NodeHours: 20},
		{User: 2, Nodes: 1, CPUs: 4, NodeHours: 1000},
		{User: 2, Nodes: 1, CPUs: 3, Parallel: true, NodeHours: 5},
		{User: 1, Nodes: 2, Ranks: 5, NodeHours: 35},
	}, asked, shape)
	want := []tuning.Demand{demandOf(5, 3, 35), demandOf(4, 2, 30), demandOf(12, 4, 20), demandOf(8, 4, 10), demandOf(3, 3, 5)}
	if !slices.Equal(got, want) || guessed != 0.25 || len(asked) != 1 {
		t.Errorf("got %v, of which %g is guessed, from %v", got, guessed, asked)
	}
}

func TestRareLayoutsAreMergedWithTheirLike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	all := []tuning.Demand{demandOf(1<<20, 128, 0.001)}
	for range 20_000 {
		nodes, ppn := 1+random.IntN(512), 2+random.IntN(127)
		all = append(all, demandOf(nodes*ppn, ppn, random.ExpFloat64()))
	}
	all = append(all, demandOf(96, 32, 1e4))
	got := bounded(all)
	onOneNode := func(all []tuning.Demand) float64 {
		return total(slices.DeleteFunc(slices.Clone(all), func(d tuning.Demand) bool { return d.Nodes() > 1 }))
	}
	if len(got) > mostLayouts || len(got) < 150 || math.Abs(total(got)-total(all)) > 1e-6 || math.Abs(onOneNode(got)-onOneNode(all)) > 1e-6 {
		t.Errorf("%d layouts have %g of %g node-hours", len(got), total(got), total(all))
	}
	if got[0].Layout != all[len(all)-1].Layout || got[len(got)-1] != all[0] {
		t.Errorf("from %v to %v", got[0], got[len(got)-1])
	}
}

func TestShortfall(t *testing.T) {
	known := Load("testdata/v1", "batch")
	unknown, small, hosts := known, known, known
	unknown.Layouts, small.Layouts, hosts.Scheduled, hosts.Nodes = nil, known.Layouts[:1], false, 6
	for _, test := range []struct {
		Record
		maxNodes, measured int
		ranks              config.Counts
		want               string
	}{
		{known, 8, 0, nil, "over 16 nodes. That leaves out 250 node-hours, 25% of all. To serve the largest jobs, of 40 nodes, set max_nodes = 20."},
		{known, 20, 0, nil, "None was that large in 14 day(s). To serve any that fits, set max_nodes = 32."},
		{known, 32, 0, nil, ""},
		{known, 0, 0, nil, ""},
		{known, 8, 32, nil, ""},
		{known, 0, 0, config.Counts{64}, "leave out ranks and set max_nodes = 20."},
		{unknown, 8, 0, nil, "It is not known how many node-hours that leaves out. To serve any job that fits, set max_nodes = 32."},
		{small, 8, 0, nil, "None was that large"},
		{hosts, 8, 0, nil, "sweep on 20 hosts."},
	} {
		settings := config.Default().Settings
		settings.MaxNodes, settings.Ranks = config.Whole(test.maxNodes), test.ranks
		if got := strings.Join(test.Notes(settings, test.measured), ""); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestVersion1IsRead(t *testing.T) {
	c := Load("testdata/v1", "batch").Coverage(mpi.Index{}, config.Default())
	if c.Demand.Source != Accounting || c.NodeHours != 1000 || c.Share != 0 || c.Layouts[2].Demand != demandOf(8, 2, 150) ||
		c.Layouts[2].Answer != tuning.Unanswered || !strings.Contains(c.Notes[0], "25%") {
		t.Errorf("%+v", c)
	}
}

func TestADamagedRecordIsOnlyANote(t *testing.T) {
	dir := publish.Dir(t.TempDir())
	if err := os.MkdirAll(filepath.Dir(dir.DemandFile("p")), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"", "{}", `{"format":1,"lay`, `{"format":2}`, `{"format":1,"layouts":[{"ranks":2,"node_hours":1}]}`} {
		if err := os.WriteFile(dir.DemandFile("p"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if c := Load(dir, "p").Coverage(mpi.Index{}, config.Default()); c.Demand.Source != Ladder || len(c.Notes) != 1 {
			t.Errorf("%q: %+v", text, c)
		}
	}
}

// withSacct returns a learner whose sacct is a script, to inject its faults.
func withSacct(t *testing.T, l Learner, script string) Learner {
	t.Helper()
	folder := t.TempDir()
	const line = `for a; do case $a in --delimiter=*) d=${a#*=};; esac; done; line() { echo "$1" | sed "s/,/$d/g"; }; `
	if err := os.WriteFile(filepath.Join(folder, "sacct"), []byte("#!/bin/sh\n"+line+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	l.Env = os.Environ()
	return l
}

func TestAnAccountingThatFails(t *testing.T) {
	l, shape := Learner{Config: config.Default().For("batch"), Published: publish.Dir(t.TempDir())}, cluster.Shape{Nodes: 4, Cores: 4}
	const down = "echo 'Connection refused' >&2; exit 1"
	expect := func(script string, source Source, days, faults int) {
		t.Helper()
		r := withSacct(t, l, script).LearnScheduled(t.Context(), shape)
		if err := l.Keep(r); err != nil || r.Source != source || r.Days != days || len(r.Faults) != faults {
			t.Errorf("%s: %+v, %v", script, r, err)
		}
	}
	expect(down, Ladder, 0, 1)
	l.Published.Requests("batch").Note(tuning.Layout{Ranks: 4, PPN: 2}, time.Now())
	expect(down, Requests, 14, 1)
	expect("true", Requests, 14, 0)
	expect(`case "$*" in *now-86400*) line 1,7,2,,8,8,3600,Unknown,a;; *) echo 'Too wide of a date range' >&2; exit 1;; esac`, Accounting, 1, 0)
	expect(down, Accounting, 1, 1)
}

func TestOnlyASitesNotesAreOpenToAll(t *testing.T) {
	home := t.TempDir()
	for dir, want := range map[string]os.FileMode{filepath.Join(home, "published"): 0o700, t.TempDir(): os.ModeSticky | 0o733} {
		l := Learner{Config: config.Default(), Published: publish.Dir(dir), Env: []string{"HOME=" + home}}
		if err := l.Keep(l.Learn(t.Context(), cluster.Shape{Nodes: 1, Cores: 2})); err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(string(l.Published.Requests(config.Local)))
		if partitions, _ := l.Published.Partitions(); err != nil || info.Mode() != os.ModeDir|want || len(partitions) > 0 {
			t.Errorf("%s: %v, %v, %q", dir, info, err, partitions)
		}
	}
}
