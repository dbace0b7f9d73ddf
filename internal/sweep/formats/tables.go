package formats

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

var (
	// rankLabel is what srun --label and mpirun --tag-output put before a line.
	rankLabel = regexp.MustCompile(`^(\[\d+,\d+\]<stdout>:|\s*\d+: )`)
	osuTitle  = regexp.MustCompile(`(?i)^#\s*OSU (?:MPI\S* )?(.*?) Test\b`)
	imbTitle  = regexp.MustCompile(`(?i)^#\s*Benchmarking (\S+)`)
	imbRanks  = regexp.MustCompile(`(?i)^#\s*#processes\s*=\s*(\d+)`)
	// heading matches the headings of columns, of which OSU's hold spaces.
	heading = regexp.MustCompile(`(?i)(?:(?:avg|min|max|p\d+ tail) )?(?:latency|lat\.?|bandwidth) ?\([^)]*\)|[^\s#]+`)
	// osuNames are the titles that are not simply a collective's name.
	osuNames = map[string]collectives.Op{
		"latency": bench.PingPong, "bandwidth": bench.Window,
		"broadcast latency": collectives.Bcast, "all-to-all personalized exchange latency": collectives.Alltoall,
	}
)

// A tableReader reads the tables of OSU and IMB, which are laid out alike: a
// title, headings behind a #, and rows of numbers.
type tableReader struct {
	Reader
	found bool
	table *table
}

type table struct {
	title  line
	name   string
	op     collectives.Op
	usable bool
	ranks  int

	headings         []string
	size, time, runs int
	isRate           bool

	rows     int
	lastRow  []string
	doubtful error
}

func (r *tableReader) read(l line) error {
	l.text = strings.TrimSpace(rankLabel.ReplaceAllString(l.text, ""))
	if !strings.HasPrefix(l.text, "#") {
		return r.row(l)
	}
	if match := osuTitle.FindStringSubmatch(l.text); match != nil {
		name := strings.ToLower(match[1])
		return r.begin(l, cmp.Or(string(osuNames[name]), strings.TrimSuffix(name, " latency")))
	}
	if match := imbTitle.FindStringSubmatch(l.text); match != nil {
		return r.begin(l, strings.ToLower(match[1]))
	}
	if r.table == nil || !r.table.usable {
		return nil
	}
	if match := imbRanks.FindStringSubmatch(l.text); match != nil {
		var err error
		r.table.ranks, err = l.whole("the number of processes", match[1], 1, cluster.MaxRanks)
		return err
	}
	return r.table.readHeadings(l)
}

func (r *tableReader) begin(l line, name string) error {
	err := r.end()
	r.found, r.table = true, &table{title: l, name: name, ranks: r.Ranks}
	if r.table.op, r.table.usable = operation(name); !r.table.usable {
		r.Skip(name)
	}
	if r.table.op == bench.PingPong || r.table.op == bench.Window {
		r.table.ranks = 2
	}
	return err
}

func (r *tableReader) end() error {
	if t := r.table; t != nil && t.usable && t.rows == 0 {
		return cmp.Or(t.doubtful, t.title.errorf("the %s table is cut short, before its first row: run the benchmark again, or remove the table", t.name))
	}
	return nil
}

// readHeadings takes a comment for the headings if one of its words is a time.
func (t *table) readHeadings(l line) error {
	headings := heading.FindAllString(strings.ToLower(l.text), -1)
	for i := range headings {
		headings[i] = strings.ReplaceAll(headings[i], " ", "")
	}
	find := func(names ...string) int {
		for _, name := range names {
			if i := slices.Index(headings, name); i >= 0 {
				return i
			}
		}
		return -1
	}
	// A collective is as slow as its slowest rank, so that time is preferred.
	time := find("maxlatency(us)", "t_max[usec]", "avglatency(us)", "latency(us)", "t[usec]", "t_avg[usec]", "bandwidth(mb/s)")
	size := find("size", "bytes")
	switch {
	case time < 0 && size == 0 && len(headings) > 1:
		return l.errorf("no column holds microseconds or MB/s: the headings are %q", headings)
	case time < 0:
		return nil
	case size < 0 && t.op.HasSize():
		return l.errorf("no column holds the size: the headings are %q", headings)
	}
	t.headings, t.size, t.time, t.runs = headings, size, time, find("iterations", "repetitions")
	t.isRate, t.lastRow, t.doubtful = headings[time] == "bandwidth(mb/s)", nil, nil
	return nil
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	return err == nil
}

// row reads a line that may be a row, or may be the job's other output.
func (r *tableReader) row(l line) error {
	t, fields := r.table, strings.Fields(l.text)
	if t == nil || !t.usable || len(fields) == 0 {
		return nil
	}
	numbers := len(slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return !isNumber(field) }))
	switch {
	case t.headings == nil && numbers == len(fields) && numbers > 1:
		return l.errorf("a row comes before the line that names the columns: put that line back")
	case t.headings == nil:
		return nil
	case len(fields) == len(t.headings) && isNumber(fields[0]):
	case numbers == len(fields) && (len(fields) > 1 || t.couldFollow(fields[0])):
		return l.errorf("the row has %d columns and the table %d, so it is cut short or run together: mend or remove the line", len(fields), len(t.headings))
	default:
		// Damage and a job's closing words look alike, until another row follows.
		if len(fields) == len(t.headings) && numbers == len(fields)-1 && numbers > 0 || len(fields) > 1 && isNumber(fields[0]) && t.isNext(fields[0]) {
			t.doubtful = cmp.Or(t.doubtful, l.errorf("cannot read this row of the table: mend or remove the line"))
		}
		return nil
	}
	if t.doubtful != nil {
		return t.doubtful
	}
	m, err := r.measurement(l, fields)
	if err != nil {
		return err
	}
	t.rows, t.lastRow = t.rows+1, fields
	return r.add(l, m)
}

// next returns the size that would follow the last row's, as benchmarks double it.
func (t *table) next() string {
	if t.lastRow == nil || t.size != 0 {
		return ""
	}
	last, _ := strconv.Atoi(t.lastRow[0]) // it was read as a size
	return strconv.Itoa(max(2*last, 1))
}

func (t *table) isNext(text string) bool { return text == t.next() }
func (t *table) couldFollow(text string) bool {
	return t.rows == 0 || strings.HasPrefix(t.next(), text)
}

func decimals(text string) int {
	_, fraction, _ := strings.Cut(text, ".")
	return len(fraction)
}

func (r *tableReader) measurement(l line, fields []string) (m tuning.Measurement, err error) {
	t := r.table
	if last := len(fields) - 1; l.open && t.lastRow != nil && decimals(fields[last]) < decimals(t.lastRow[last]) {
		return m, l.errorf("the file is cut short in the middle of a number: mend or remove the line")
	}
	if slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, "fail") }) {
		return m, l.errorf("the benchmark found wrong data, so its time means nothing: remove the line")
	}
	if t.ranks == 0 && !r.AnyRanks {
		return m, t.title.errorf("the %s table does not say how many ranks ran it: give --ranks, and --ppn if it was not 1", t.name)
	}
	m = tuning.Measurement{Op: t.op, Algorithm: cmp.Or(r.Algorithm, "default"), Ranks: t.ranks, Nodes: r.nodes(t.ranks)}
	if t.size >= 0 {
		if m.Bytes, err = l.whole("the size", fields[t.size], 0, maxBytes); err != nil {
			return m, err
		}
	}
	if t.runs >= 0 {
		if m.Samples, err = l.whole("the number of runs", fields[t.runs], 0, maxBytes); err != nil {
			return m, err
		}
	}
	if m.Median, err = l.positive(t.headings[t.time], fields[t.time]); t.isRate && m.Median > 0 {
		m.Median = float64(m.Bytes) / m.Median // a megabyte a second is a byte a microsecond
	}
	// Both benchmarks give the size of the whole vector here.
	if t.op == collectives.ReduceScatter && t.ranks > 0 {
		m.Bytes = (m.Bytes + t.ranks - 1) / t.ranks
	}
	return m, err
}
