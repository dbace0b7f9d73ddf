package profiler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/tuning/profile"
)

// ErrNoRanks says that no rank left anything.
var ErrNoRanks = errors.New("no rank reached MPI_Finalize with the profiler loaded")

// A reader adds up the ranks' files.
type reader struct {
	run profile.Run
	// rank is that of the file being read.
	rank  int
	seen  map[int]bool
	hosts map[string]int
	// hostOf and inMPI are by rank.
	hostOf map[int]string
	inMPI  map[int]float64
	// machines are by their kernel's id.
	machines  map[string]machine
	flows     map[[2]int]profile.Flow
	seconds   map[string]float64
	symbols   symbols
	threads   threadReader
	traits    traits
	agreement uint64
}

type machine struct{ processors, ranks int }

// Read returns what the ranks left in a folder, if all of them did.
func Read(folder string) (profile.Run, error) {
	r := reader{
		run: profile.Run{Calls: map[string]*profile.Call{}}, seen: map[int]bool{}, hosts: map[string]int{}, machines: map[string]machine{},
		hostOf: map[int]string{}, inMPI: map[int]float64{},
		flows: map[[2]int]profile.Flow{}, seconds: map[string]float64{}, symbols: symbols{}, threads: threadReader{sites: map[siteKey]site{}},
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		text, problem := os.ReadFile(filepath.Join(folder, entry.Name()))
		switch {
		case problem != nil || err != nil:
			return r.run, cmp.Or(err, problem)
		case strings.HasPrefix(entry.Name(), "foreign"):
			return r.run, fmt.Errorf("the program uses another MPI library (%s) than its launcher: start it with its own, or name that with --mpirun", text)
		case strings.HasSuffix(entry.Name(), ".whole"):
			for line := range strings.Lines(string(text)) {
				err = cmp.Or(err, r.parse(strings.TrimSuffix(line, "\n")))
			}
		}
	}
	switch {
	case err != nil:
		return r.run, err
	case len(r.seen) == 0:
		return r.run, ErrNoRanks
	case len(r.seen) < r.run.Ranks:
		return r.run, fmt.Errorf("only %d of %d ranks reached MPI_Finalize and could write to %s", len(r.seen), r.run.Ranks, folder)
	}
	return r.sum(), nil
}

func (r *reader) parse(line string) (err error) {
	kind, rest, _ := strings.Cut(line, " ")
	var name, kernel string
	var number, bucket int
	var count, bytes, nanoseconds int64
	switch kind {
	case "rank":
		_, err = fmt.Sscan(rest, &r.rank, &r.run.Ranks, &nanoseconds)
		if r.seen[r.rank] {
			return errors.New("the command ran several MPI jobs, or separate one-rank ones: profile one at a time, with its own launcher")
		}
		r.seen[r.rank], r.run.Seconds = true, max(r.run.Seconds, float64(nanoseconds)/1e9)
	case "host":
		_, err = fmt.Sscan(rest, &name, &kernel, &number)
		r.machines[kernel] = machine{processors: number, ranks: r.machines[kernel].ranks + 1}
		r.hosts[name]++
		r.hostOf[r.rank], r.inMPI[r.rank] = name, 0
	case "resident":
		_, err = fmt.Sscan(rest, &bytes)
		r.run.ResidentBytes += bytes
	case "size":
		_, err = fmt.Sscan(rest, &name, &number, &bucket, &count, &bytes, &nanoseconds)
		r.call(name).AddSize(number, lowerEnd(bucket), profile.Amount{Count: count, Bytes: bytes, Seconds: float64(nanoseconds) / 1e9})
		r.inMPI[r.rank] += float64(nanoseconds) / 1e9
	case "stride":
		var stride int
		_, err = fmt.Sscan(rest, &name, &number, &stride)
		r.call(name).SetStride(number, stride)
	case "swaps":
		_, err = fmt.Sscan(rest, &count)
		r.run.Swaps += count
	case "time":
		_, err = fmt.Sscan(rest, &name, &number, &bucket, &count)
		r.call(name).AddTime(number, lowerEnd(bucket), count)
	case "to", "from":
		_, err = fmt.Sscan(rest, &number, &count, &bytes)
		ends := map[string][2]int{"to": {r.rank, number}, "from": {number, r.rank}}[kind]
		r.flows[ends] = profile.Flow{Src: ends[0], Dst: ends[1], Bytes: r.flows[ends].Bytes + bytes, Messages: r.flows[ends].Messages + count}
	case "traits":
		var seen traits
		var agreement uint64
		_, err = fmt.Sscan(rest, &seen, &agreement)
		r.traits, r.agreement = r.traits|seen, r.agreement+agreement
	case "sample":
		var seconds float64
		var address uint64
		if _, err = fmt.Sscan(rest, &seconds, &address, &name); err == nil && !strings.HasSuffix(rest, libraryName) {
			r.seconds[r.symbols.name(strings.SplitN(rest, " ", 3)[2], address)] += seconds
		}
	case "exhausted":
		return fmt.Errorf("rank %d had no memory left to record its calls in", r.rank)
	default:
		err = r.threads.parse(kind, rest, r.rank)
	}
	if err != nil {
		return fmt.Errorf("cannot read the profiler's line %q: %w", line, err)
	}
	return nil
}

func lowerEnd(bucket int) int64 { return 1 << bucket >> 1 }

func (r *reader) call(name string) *profile.Call {
	if r.run.Calls[name] == nil {
		r.run.Calls[name] = &profile.Call{}
	}
	return r.run.Calls[name]
}

func (r *reader) busiestLink() (most int64) {
	sent, received := map[string]int64{}, map[string]int64{}
	for _, flow := range r.flows {
		if from, to := r.hostOf[flow.Src], r.hostOf[flow.Dst]; from != to {
			sent[from], received[to] = sent[from]+flow.Bytes, received[to]+flow.Bytes
			most = max(most, sent[from], received[to])
		}
	}
	return most
}

// mostFunctions are kept by name.
const mostFunctions = 200

func (r *reader) sum() profile.Run {
	run := r.run
	fullest := slices.MaxFunc(slices.Collect(maps.Values(r.machines)), func(a, b machine) int { return a.ranks*b.processors - b.ranks*a.processors })
	run.PPN, run.Oversubscribed = slices.Max(slices.Collect(maps.Values(r.hosts))), fullest.ranks > fullest.processors
	run.Machines, run.Processors = len(r.machines), fullest.processors
	run.Ops, run.Datatypes, run.BeyondFast = r.traits.ops(), r.traits.datatypes(), r.traits.beyondFast(r.agreement != 0)
	run.Traffic = slices.AppendSeq([]profile.Flow{}, maps.Values(r.flows))
	slices.SortFunc(run.Traffic, profile.Flow.Compare)
	run.LeastInMPI, run.BusiestLinkBytes = new(slices.Min(slices.Collect(maps.Values(r.inMPI)))), r.busiestLink()
	run.OpenMP = r.threads.sum(run.Seconds*float64(run.Ranks), r.symbols)
	run.Functions = []profile.Function{}
	for name, seconds := range r.seconds {
		run.Functions = append(run.Functions, profile.Function{Name: name, Seconds: seconds})
	}
	slices.SortFunc(run.Functions, func(a, b profile.Function) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Name, b.Name))
	})
	run.Functions = run.Functions[:min(len(run.Functions), mostFunctions)]
	return run
}
