package store

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

// largeLaunch is on 8 nodes of 128 ranks, each of which sees a little more or less free memory.
func largeLaunch(random *rand.Rand, candidates int) Launch {
	l := Launch{Request: fmt.Sprintf("%024x", random.Uint64()), Phase: "verify", Layout: tuning.Layout{Ranks: 1024, PPN: 128}}
	for node := range 8 {
		free := 250<<30 + random.Int64N(1<<20)<<10
		for core := range 128 {
			l.Ranks = append(l.Ranks, bench.Rank{
				Host: fmt.Sprintf("node%04d", node), Kernel: fmt.Sprintf("6377bfec-6802-4a82-bac0-3d2143f039c%d", node), Cores: []int{core},
				MemoryBytes: free + random.Int64N(256)<<12, Processor: "AMD EPYC 7763 64-Core Processor",
			})
		}
	}
	for _, op := range collectives.All() {
		l.Choices.Rules = append(l.Choices.Rules, collectives.Rule{Op: op, ToBytes: 4096, Candidate: collectives.Candidate{Algorithm: "binomial"}})
		for i := range 16 * candidates {
			l.Samples = append(l.Samples, bench.Sample{
				Trial: bench.Trial{Task: bench.Time, Op: op, Bytes: 96 << (i % 16), Peer: 127, NearLimit: 210,
					Candidate: collectives.Candidate{Algorithm: "recursive_doubling", SegmentBytes: i / 16 << 10}},
				Value: 1000 * random.Float64(), Calls: random.IntN(200), Wall: time.Duration(random.IntN(50_000)) * time.Microsecond,
			})
		}
	}
	return l
}

func begin(t *testing.T, s *Store, id string, started time.Time) {
	t.Helper()
	must(t, s.Begin(t.Context(), Sweep{ID: id, Status: Failed, Started: started}, mpi.Description{}, nil, []byte("{}")))
}

func holds(t *testing.T, s *Store, sweep string, want ...Launch) {
	t.Helper()
	if got, err := s.Launches(t.Context(), sweep); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the launches of %s did not come back as they were: %v", sweep, err)
	}
}

func TestASweepOf1024RanksTakesUnder3MB(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "history.db"), rand.New(rand.NewPCG(1, 1))
	s := open(t, path)
	begin(t, s, "20261226-085912-abko", time.Now())
	var launches []Launch
	for i := range 150 {
		candidates := 1
		if i < 5 {
			candidates = 12 // a race
		}
		launches = append(launches, largeLaunch(random, candidates))
		must(t, s.AddLaunch(t.Context(), "20261226-085912-abko", launches[i]))
	}
	holds(t, s, "20261226-085912-abko", launches...)
	must(t, s.Close())
	file, err := os.Stat(path)
	must(t, err)
	if t.Log(file.Size(), "bytes"); file.Size() >= 3e6 {
		t.Error("the history is too large")
	}
}

func TestLaunchesThatDifferKeepTheirOwnRanks(t *testing.T) {
	s, random := open(t, filepath.Join(t.TempDir(), "history.db")), rand.New(rand.NewPCG(1, 1))
	begin(t, s, "one", time.Now())
	moved := largeLaunch(random, 1)
	moved.Ranks[1000].Cores, moved.Samples[3].NearLimit = []int{5, 6}, 0
	launches := []Launch{largeLaunch(random, 1), moved, {Launch: bench.Launch{Failure: bench.Hung}}, largeLaunch(random, 2)}
	for _, launch := range launches {
		must(t, s.AddLaunch(t.Context(), "one", launch))
	}
	holds(t, s, "one", launches...)
}

// rowsOf counts the rows of every table, so that one added later is not forgotten.
func rowsOf(t *testing.T, s *Store) map[string]int {
	t.Helper()
	tables, err := list(t.Context(), s, func(name *string) []any { return []any{name} }, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	must(t, err)
	rows := map[string]int{}
	for _, table := range tables {
		var count int
		must(t, s.db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table).Scan(&count))
		rows[table] = count
	}
	return rows
}

func TestWhatLaunchesShareGoesWithThem(t *testing.T) {
	ctx, s, launch := t.Context(), open(t, filepath.Join(t.TempDir(), "history.db")), largeLaunch(rand.New(rand.NewPCG(1, 1)), 1)
	old := time.Now().Add(-48 * time.Hour)
	begin(t, s, "old", old)
	begin(t, s, "new", time.Now())
	must(t, s.AddLaunch(ctx, "new", launch))
	before := rowsOf(t, s)
	for _, remove := range []func(){
		func() { begin(t, s, "old", old) },
		func() {
			dropped, err := s.DropSamples(ctx, old.Add(time.Hour))
			same(t, 2, dropped, err)
		},
	} {
		must(t, s.AddLaunch(ctx, "old", launch))
		must(t, s.AddLaunch(ctx, "old", launch))
		remove()
		same(t, before, rowsOf(t, s), nil)
		holds(t, s, "new", launch)
	}
}

func TestASweepOfVersion6CanBeReadAndContinued(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "history.db")
	frozen, err := os.ReadFile("../e2e/testdata/frozen/1.0.0/home/history.db")
	must(t, err)
	must(t, os.WriteFile(path, frozen, 0o644))
	db, err := sql.Open("sqlite3", path)
	must(t, err)
	type totals struct {
		Ranks, Samples, Memory, Wall int64
	}
	var sweep string
	var want, got totals
	must(t, db.QueryRowContext(ctx, `SELECT sweep, count(*), sum(value ->> 'memory_bytes') FROM launches, json_each(ranks_json)`).
		Scan(&sweep, &want.Ranks, &want.Memory))
	must(t, db.QueryRowContext(ctx, `SELECT count(*), sum(wall_ns) FROM samples`).Scan(&want.Samples, &want.Wall))
	must(t, db.Close())

	s := open(t, path)
	launches, err := s.Launches(ctx, sweep)
	for _, launch := range launches {
		for _, rank := range launch.Ranks {
			got.Ranks, got.Memory = got.Ranks+1, got.Memory+rank.MemoryBytes
		}
		for _, sample := range launch.Samples {
			got.Samples, got.Wall = got.Samples+1, got.Wall+int64(sample.Wall)
		}
	}
	same(t, want, got, err)
	must(t, s.AddLaunch(ctx, sweep, launches[0]))
	holds(t, s, sweep, append(launches, launches[0])...)

	_, err = s.DropSamples(ctx, time.Now().AddDate(100, 0, 0))
	must(t, err)
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM samples`).Scan(&got.Samples)
	same(t, 0, got.Samples, err)
}
