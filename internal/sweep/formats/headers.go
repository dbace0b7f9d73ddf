package formats

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"switchpoint/bench"
	"switchpoint/collectives"
)

var (
	osuTitle = regexp.MustCompile(`(?i)^#\s*(?:OSU|OMB)\S* .*?\bTest\b`)
	// osuMPI takes the title of a test of two-sided MPI apart: where its buffers may be, and its name.
	osuMPI      = regexp.MustCompile(`(?i)^#\s*OSU (?:MPI(?:-(\w+(?: MANAGED)?))? )?(.*?) Test\b`)
	osuBuffers  = regexp.MustCompile(`(?i)^#\s*Send Buffer on (\w+).* Receive Buffer on (\w+)`)
	osuDatatype = regexp.MustCompile(`(?i)^#\s*Datatype: *(\w+)`)
	// osuNames are the titles that are not simply a collective's name.
	osuNames = map[string]collectives.Op{
		"latency": bench.PingPong, "bandwidth": bench.Window,
		"broadcast latency": collectives.Bcast, "all-to-all personalized exchange latency": collectives.Alltoall,
	}

	imbBanner   = regexp.MustCompile(`(?i)^#\s*Intel ?\(R\) MPI Benchmark.*?(\S+) part`)
	imbTitle    = regexp.MustCompile(`(?i)^#\s*Benchmarking (\S+)`)
	imbRanks    = regexp.MustCompile(`(?i)^#\s*#processes\s*=\s*(\d+)`)
	imbDatatype = regexp.MustCompile(`^#\s*MPI_Datatype( for reductions)?\s*:\s*(\w+)`)
	// imbRefusal matches a row that was not measured.
	imbRefusal = regexp.MustCompile(`^(?:\d+\s+)*(time-out|out-of-mem|int-overflow)`)
	refusals   = map[string]string{"time-out": "the benchmark timed out", "out-of-mem": "the benchmark ran out of memory", "int-overflow": "its size overflowed the benchmark's counts"}
)

// osuTable begins the table under a title of OSU's.
func osuTable(title line) *table {
	t := &table{title: title, name: strings.TrimLeft(osuTitle.FindString(title.text), "# "), kind: Kind{Benchmark: "OSU"}}
	match := osuMPI.FindStringSubmatch(title.text)
	switch {
	case match == nil:
		t.why = unknownTable
	case strings.HasPrefix(strings.ToUpper(match[2]), "MPI_") || strings.Contains(strings.ToLower(match[2]), "one sided"):
		t.why = oneSided
	default:
		name := strings.ToLower(match[2])
		t.call(cmp.Or(string(osuNames[name]), strings.TrimSuffix(name, " latency")))
		// A later line may say that a build for GPUs ran on the host's memory.
		t.kind.Buffers = strings.ToUpper(match[1])
	}
	return t
}

// placeBuffers reads where OSU's two ranks had theirs.
func (t *table) placeBuffers(send, receive string) {
	if send, receive = strings.ToLower(send), strings.ToLower(receive); send == "host" && receive == "host" {
		t.kind.Buffers = ""
	} else {
		t.kind.Buffers = strings.TrimSpace(t.kind.Buffers + " " + send + " to " + receive)
	}
}

const unknownTable, oneSided = "it is an unknown table", "it is one-sided communication"

// An imbRun is what IMB says once, before all of its tables.
type imbRun struct {
	// part is the program, such as MPI-1 or RMA.
	part string
	// words are those of its command, and isCalling says that more may follow.
	words     []string
	isCalling bool
	// datatype is that of data which is only moved.
	datatype, reduced string
}

// read takes a comment before the first table.
func (r *imbRun) read(text string) {
	const mostWords = 1000
	match := imbDatatype.FindStringSubmatch(text)
	switch {
	case strings.Contains(text, "Calling sequence was"):
		r.isCalling = true
	case match != nil && match[1] != "":
		r.reduced = match[2]
	case match != nil:
		r.datatype = match[2]
	case strings.Contains(text, "message length"), strings.Contains(text, "Message lengths"):
		r.isCalling = false
	case r.isCalling && len(r.words) < mostWords:
		r.words = append(r.words, strings.Fields(strings.TrimLeft(text, "#"))...)
	}
}

// option returns the value that the command gave one.
func (r imbRun) option(name string) string {
	if i := slices.Index(r.words, name); i >= 0 && i+1 < len(r.words) {
		return r.words[i+1]
	}
	return ""
}

func (r imbRun) table(title line, name string) *table {
	t := &table{title: title, name: strings.ToLower(name), kind: Kind{Benchmark: "IMB", Datatype: r.datatype}}
	switch part := strings.ToUpper(r.part); {
	case strings.Contains(part, "RMA"), part == "MPI-2", t.name == "window":
		t.why = oneSided
	// IMB-P2P runs many pairs at once, under the same names.
	case strings.Contains(part, "P2P"), strings.HasPrefix(t.name, "multi-"):
		t.why = "several groups of ranks ran it at once"
	default:
		t.call(t.name)
	}
	if t.op.Reduces() || t.op == bench.ReduceLocal {
		t.kind.Datatype = r.reduced
	} else if layout := r.option("-contig_type"); layout != "" && layout != "base" {
		t.kind.Datatype = strings.TrimSpace(r.datatype + " as " + layout)
	}
	if place := r.option("-mem_alloc_type"); place != "cpu" {
		t.kind.Buffers = place
	}
	if r.option("-off_cache") != "" {
		t.kind.Benchmark += " with -off_cache"
	}
	return t
}
