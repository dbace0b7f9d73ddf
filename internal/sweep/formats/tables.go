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

// heading matches the headings of columns, of which OSU's hold spaces.
var heading = regexp.MustCompile(`(?i)(?:(?:avg|min|max|p\d+ tail) )?(?:latency|lat\.?|bandwidth|bw) ?\([^)]*\)|transmit size|[^\s#]+`)

// A tableReader reads the tables of OSU and IMB, which are laid out alike: a
// title, headings behind a #, and rows of numbers.
type tableReader struct {
	Reader
	labeller
	found bool
	imb   imbRun
	table *table
}

type table struct {
	title line
	name  string
	op    collectives.Op
	kind  Kind
	// why says why its rows are left out, if they are.
	why   string
	ranks int

	headings                  []string
	size, time, runs, defects int
	isRate                    bool

	rows     int
	lastRow  []string
	doubtful error
}

// call gives the table its operation.
func (t *table) call(name string) {
	var isUsable bool
	if t.op, isUsable = operation(name); !isUsable {
		t.why = NotTuned
	}
	t.name = name
}

func (r *tableReader) read(l line) error {
	if l.text = r.strip(l.text); !strings.HasPrefix(l.text, "#") {
		return r.row(l)
	} else if osuTitle.MatchString(l.text) {
		r.imb = imbRun{}
		return r.begin(osuTable(l))
	} else if match := imbTitle.FindStringSubmatch(l.text); match != nil {
		return r.begin(r.imb.table(l, match[1]))
	} else if match := imbBanner.FindStringSubmatch(l.text); match != nil {
		r.imb = imbRun{part: match[1]}
		return r.begin(nil)
	} else if r.table == nil {
		r.imb.read(l.text)
		return nil
	} else if r.table.why != "" {
		return nil
	}
	return r.readHeader(l)
}

// readHeader takes a comment within a table.
func (r *tableReader) readHeader(l line) (err error) {
	t := r.table
	if match := imbRanks.FindStringSubmatch(l.text); match != nil {
		t.ranks, err = l.whole("the number of processes", match[1], 1, cluster.MaxRanks)
		return err
	} else if match := osuBuffers.FindStringSubmatch(l.text); match != nil {
		t.placeBuffers(match[1], match[2])
		return nil
	} else if match := osuDatatype.FindStringSubmatch(l.text); match != nil {
		// OSU prints one title, and then a table for each datatype.
		t.kind.Datatype, t.headings, t.rows = match[1], nil, 0
		return nil
	}
	before := t.headings
	if err = t.readHeadings(l); t.rows > 0 && (err != nil || !slices.Equal(before, t.headings) || t.lastRow == nil) {
		// The title of these rows is not known, so they are not the last table's.
		return r.begin(&table{title: l, name: "a table without a known title", why: unknownTable})
	}
	return err
}

func (r *tableReader) begin(t *table) error {
	err := r.end()
	if r.table = t; t == nil {
		return err
	}
	if r.found, t.ranks = true, r.Ranks; t.why != "" {
		r.Omit(Omission{What: t.name, Why: t.why})
	} else if t.op == bench.PingPong || t.op == bench.Window {
		t.ranks = 2
	}
	return err
}

func (r *tableReader) end() error {
	if t := r.table; t != nil && t.why == "" && t.rows == 0 {
		return cmp.Or(t.doubtful, t.title.errorf("the %s table is cut short, before its first row: run the benchmark again, or remove the table", t.name))
	}
	return nil
}

// omit leaves a row out.
func (r *tableReader) omit(why string) error {
	r.table.rows++
	r.Omit(Omission{What: r.table.name, Why: why, Rows: 1})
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
	if t.defects = find("defects"); find("transmitsize") >= 0 {
		t.kind.Datatype = strings.TrimSpace("derived " + t.kind.Datatype)
	}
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
	switch {
	case t == nil || len(fields) == 0:
		return nil
	case t.why != "" && isNumber(fields[0]) && (len(fields) > 1 && isNumber(fields[1]) || t.rows == 0):
		return r.omit(t.why)
	case t.why != "":
		return nil
	case strings.Contains(l.text, "-"):
		if match := imbRefusal.FindStringSubmatch(l.text); match != nil {
			return r.omit(refusals[match[1]])
		}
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
	if t.isWrong(fields) {
		t.lastRow = fields
		return r.omit(wrongData)
	}
	m, err := r.measurement(l, fields)
	if err != nil {
		return err
	}
	t.rows, t.lastRow = t.rows+1, fields
	return r.add(l, m, t.kind)
}

// isWrong reports whether the benchmark checked a row's data, and found them wrong.
func (t *table) isWrong(fields []string) bool {
	if t.defects >= 0 {
		defects, err := strconv.ParseFloat(fields[t.defects], 64)
		return err != nil || defects != 0
	}
	return slices.ContainsFunc(fields, func(field string) bool { return strings.EqualFold(field, "fail") })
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
