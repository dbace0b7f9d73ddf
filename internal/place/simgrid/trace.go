package simgrid

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/sys/textfile"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning/profile"
)

const maxTraceBytes = 512 << 20

// A Trace is all ranks' actions, in SimGrid's time-independent format.
type Trace struct {
	Text  string
	Ranks int
	// Flows are what its point-to-point sends add up to.
	Flows []profile.Flow
}

// fewestArguments has the actions that can be replayed.
var fewestArguments = map[string]int{
	"init": 0, "finalize": 0, "comm_size": 0, "comm_split": 0, "comm_dup": 0, "location": 0, "compute": 1, "sleep": 1,
	"send": 3, "isend": 3, "recv": 3, "irecv": 3, "sendRecv": 4, "test": 3, "wait": 3, "waitall": 0, "barrier": 0,
	"bcast": 1, "reduce": 2, "allreduce": 2, "alltoall": 2, "alltoallv": 2, "gather": 2, "gatherv": 2, "scatter": 2, "scatterv": 2,
	"allgather": 2, "allgatherv": 2, "reducescatter": 2, "scan": 2, "exscan": 2,
}

// typeBytes are the sizes of the datatypes, by SimGrid's numbers.
var typeBytes = []int64{8, 4, 1, 2, 8, 4, 1, 8, 1, 1, 2, 4, 8, 8, 16}

type traceReader struct {
	text  strings.Builder
	flows map[[2]int]profile.Flow
	// started has the ranks that have an action.
	started map[int]bool
}

// ReadTrace reads a file of actions, or smpirun's list of such files.
func ReadTrace(path string) (t Trace, err error) {
	r := traceReader{flows: map[[2]int]profile.Flow{}, started: map[int]bool{}}
	if err := r.readFile(path, true); err != nil {
		return t, usage.Mark(err)
	}
	t = Trace{r.text.String(), len(r.started), slices.Collect(maps.Values(r.flows))}
	slices.SortFunc(t.Flows, profile.Flow.Compare)
	last := 0
	for rank := range r.started {
		last = max(last, rank)
	}
	for _, f := range t.Flows {
		last = max(last, f.Dst)
	}
	if t.Ranks == 0 {
		return t, usage.Mark(fmt.Errorf("%s:1: there is no action in it: make a trace with --record", path))
	} else if t.Ranks != last+1 {
		return t, usage.Mark(fmt.Errorf("%s:1: some of the ranks 0 to %d have no action: record the trace again", path, last))
	}
	return t, nil
}

func (r *traceReader) readFile(path string, mayList bool) error {
	text, err := textfile.Read(path, maxTraceBytes-r.text.Len())
	number, listed := 0, map[string]bool{}
	for line := range strings.Lines(text) {
		number++
		switch line = strings.TrimSpace(line); {
		case err != nil:
			return err
		case line == "" || line[0] == '#' || listed[line]:
		case mayList && strings.HasSuffix(line, ".txt"):
			// The list names them as they were seen from where smpirun ran.
			listed[line], err = true, r.readFile(filepath.Join(filepath.Dir(path), filepath.Base(filepath.Dir(line)), filepath.Base(line)), false)
		default:
			if err := r.read(strings.Fields(line)); err != nil {
				return fmt.Errorf("%s:%d: %w", path, number, err)
			}
		}
	}
	return err
}

func (r *traceReader) read(words []string) error {
	rank, err := strconv.Atoi(words[0])
	if err != nil || rank < 0 || rank >= MostRanks || len(words) < 2 {
		return fmt.Errorf("a line has a rank below %d and an action, like \"0 barrier\"", MostRanks)
	} else if fewest, known := fewestArguments[words[1]]; !known || len(words) < 2+fewest {
		return fmt.Errorf("SimGrid cannot replay %.40q with %d arguments: mend the line, or simulate the program itself", words[1], len(words)-2)
	}
	r.started[rank] = true
	r.text.WriteString(strings.Join(words, " ") + "\n")
	at := map[string][3]int{"send": {2, 4, 5}, "isend": {2, 4, 5}, "sendRecv": {3, 2, 6}}[words[1]]
	if at[0] == 0 {
		return nil
	}
	peer, errPeer := strconv.Atoi(words[at[0]])
	count, errCount := strconv.ParseFloat(words[at[1]], 64)
	if errPeer != nil || errCount != nil || !(count >= 0 && count < 1e12) {
		return errors.New("a send needs a rank and a count that is not negative")
	}
	bytes := int64(count)
	if at[2] < len(words) {
		if code, err := strconv.Atoi(words[at[2]]); err == nil && code >= 0 && code < len(typeBytes) {
			bytes *= typeBytes[code]
		}
	}
	if ends := [2]int{rank, peer}; peer >= 0 {
		r.flows[ends] = profile.Flow{Src: rank, Dst: peer, Bytes: r.flows[ends].Bytes + bytes, Messages: r.flows[ends].Messages + 1}
	}
	return nil
}
