package pages

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/report"
	"switchpoint/internal/report/plot"
	"switchpoint/internal/sys/units"
)

// A tile is what a map shows of one size.
type tile struct {
	Cell
	bytes int
	// Of the tiles in one band, that of the least rank is shown.
	rank float64
}

// mostColumns fit a desktop's window.
const mostColumns = 18

// mapOf has a row for each collective and layout, and a column for each band of sizes.
func (r reporter) mapOf(tilesOf func(report.Layout, collectives.Op) []tile) Table {
	var names []string
	var rows [][]tile
	for _, op := range collectives.Every() {
		for _, l := range report.Spread(r.Layouts, mostDrawn) {
			if tiles := tilesOf(l, op); len(tiles) > 0 {
				names, rows = append(names, fmt.Sprintf("%s %d×%d", op, l.Nodes(), l.PPN)), append(rows, tiles)
			}
		}
	}
	columns := bands(slices.Concat(rows...))
	table := Table{Head: []string{"Nodes × ranks each"}, Map: true}
	for _, sizes := range columns {
		label := units.Bytes(slices.Min(sizes))
		if slices.Max(sizes) > slices.Min(sizes) {
			label += "+"
		}
		table.Head = append(table.Head, label)
	}
	for i, tiles := range rows {
		row := table.add(append([]string{names[i]}, make([]string, len(columns))...)...)
		slices.SortStableFunc(tiles, func(a, b tile) int { return cmp.Compare(a.rank, b.rank) })
		for _, t := range tiles {
			if cell := &row[1+slices.IndexFunc(columns, func(sizes []int) bool { return slices.Contains(sizes, t.bytes) })]; cell.Text == "" {
				*cell = t.Cell
			} else if !strings.Contains(cell.Hover, t.Hover) {
				cell.Hover += "\n" + t.Hover
			}
		}
	}
	return table
}

// bands groups sizes by octave, or by as few octaves as will fit.
func bands(tiles []tile) (columns [][]int) {
	for octaves := 1; ; octaves++ {
		sizes := map[int][]int{}
		for _, t := range tiles {
			band := (bits.Len(uint(t.bytes)) + octaves - 1) / octaves
			sizes[band] = append(sizes[band], t.bytes)
		}
		if len(sizes) <= mostColumns {
			return slices.SortedFunc(maps.Values(sizes), slices.Compare)
		}
	}
}

// heat is blue for a gain and vermilion for a loss, and full at a factor of 2.
func heat(ratio float64) *plot.Colour {
	const darkest = 0.62 // black text stays readable
	colour := plot.Blue
	if ratio < 1 {
		colour = plot.Vermilion
	}
	return new(colour.Tint(darkest * math.Pow(min(math.Abs(math.Log2(ratio)), 1), 0.75)))
}

func (r reporter) heatMap() Section {
	s := section("Speed-up by size and ranks", r.Evidence)
	table := r.mapOf(func(l report.Layout, op collectives.Op) (tiles []tile) {
		for _, c := range l.Cells {
			if c.Op != op {
				continue
			}
			t := tile{Cell{Text: fmt.Sprintf("%.2f", c.Gain.Ratio), Fill: heat(c.Gain.Ratio)}, c.Bytes, c.Gain.Ratio}
			t.Hover = fmt.Sprintf("%s: %s with %s", cellText(c), gainText(&c.Gain), l.Choices(r.Safety).Rules.Choice(op, c.Bytes))
			if !c.Gain.IsClear() {
				t.Faint, t.Fill = true, new(plot.Grey.Tint(0.15))
			}
			if t.Faint && r.Evidence == report.Verified {
				t.Text = "~" + t.Text
			}
			tiles = append(tiles, t)
		}
		return tiles
	})
	if len(table.Rows) == 0 {
		return s
	}
	s.say("Each is over the default settings. Sizes are bytes per rank; a column with a + holds several, and shows the worst.")
	if r.Evidence == report.Verified {
		s.say("A ~ marks one that may be no change at all.")
	}
	s.table(table)
	r.sayOmitted(&s)
	return s
}

func (r reporter) sayOmitted(s *Section) {
	if len(r.Layouts) > mostDrawn {
		s.say("This shows %d of the %d layouts. The CSV and JSON have all.", mostDrawn, len(r.Layouts))
	}
}

// choices maps what the level chose, which is the fastest only among what it allows.
func (r reporter) choices() Section {
	s := section("The algorithm by size and ranks", report.SelectedOn)
	key := Table{Head: []string{"In the map", "Algorithm"}}
	var algorithms []string
	isHeldBack := false
	table := r.mapOf(func(l report.Layout, op collectives.Op) (tiles []tile) {
		for _, bytes := range sizesAcross(l, op) {
			choice, atFast := l.Choices(r.Safety).Rules.Choice(op, bytes), l.Choices(collectives.Fast).Rules.Choice(op, bytes)
			t := tile{Cell{Text: "·", Hover: choice.String(), Fill: new(plot.Grey.Tint(0.15))}, bytes, 0}
			if !choice.IsDefault() {
				t.Fill, t.rank = new(r.styles[choice.Algorithm].Colour.Tint(0.45)), -1
				if !slices.Contains(algorithms, choice.Algorithm) {
					algorithms = append(algorithms, choice.Algorithm)
					key.add(strconv.Itoa(len(algorithms)), choice.Algorithm)[0].Fill = t.Fill
				}
				t.Text = strconv.Itoa(1 + slices.Index(algorithms, choice.Algorithm))
			}
			if atFast != choice && !atFast.IsDefault() {
				t.Text, t.Hover, isHeldBack = t.Text+"*", fmt.Sprintf("%s; at fast, %s", t.Hover, atFast), true
			}
			tiles = append(tiles, t)
		}
		return tiles
	})
	if len(table.Rows) == 0 {
		return s
	} else if len(algorithms) == 0 && !isHeldBack {
		s.say("At %s, the default algorithm stays everywhere.", r.Safety)
		return s
	}
	s.say("This is the best that %s allows, which need not be the fastest. A dot is the default algorithm.", r.Safety)
	if isHeldBack {
		s.say("A * marks where fast chooses another.")
	}
	s.table(table)
	s.table(key)
	r.sayOmitted(&s)
	return s
}

// sizesAcross is sizesOf, with the other collectives' sizes in between. A rule holds there too, and a map would have holes.
func sizesAcross(l report.Layout, op collectives.Op) (sizes []int) {
	own := sizesOf(l, op)
	for _, curve := range l.Curves {
		for _, p := range curve.Points {
			if len(own) > 0 && own[0] <= p.Bytes && p.Bytes <= own[len(own)-1] {
				sizes = append(sizes, p.Bytes)
			}
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// sizesOf returns the sizes at which any candidate for a collective was timed.
func sizesOf(l report.Layout, op collectives.Op) (sizes []int) {
	for _, curve := range l.Curves {
		for _, p := range curve.Points {
			if curve.Op == op {
				sizes = append(sizes, p.Bytes)
			}
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}
