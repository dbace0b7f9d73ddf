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
	"switchpoint/internal/tuning"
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
		for _, l := range r.Layouts {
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
			} else {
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
			t.Hover = fmt.Sprintf("%s, %s: %s with %s", cellText(c), l.Layout, gainText(&c.Gain), l.Choices(r.Safety).Rules.Choice(op, c.Bytes))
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
	if len(table.Rows) > 0 && r.Evidence == report.Verified {
		s.say("Sizes are bytes per rank. A ~ marks a cell whose interval includes 1.")
	} else if len(table.Rows) > 0 {
		s.say("Sizes are bytes per rank. A column with a + holds several, and shows the worst.")
	}
	s.table(table)
	return s
}

func (r reporter) winners() Section {
	s := section("The winner by size and ranks", report.SelectedOn)
	var algorithms []string
	table := r.mapOf(func(l report.Layout, op collectives.Op) (tiles []tile) {
		for _, bytes := range sizesOf(l, op) {
			choice := l.Choices(r.Safety).Rules.Choice(op, bytes)
			t := tile{Cell{Text: "·", Hover: fmt.Sprintf("%s, %s: %s", cellText(tuning.CellGain{Op: op, Bytes: bytes}), l.Layout, choice), Fill: new(plot.Grey.Tint(0.15))}, bytes, 0}
			if !choice.IsDefault() {
				if !slices.Contains(algorithms, choice.Algorithm) {
					algorithms = append(algorithms, choice.Algorithm)
				}
				i := slices.Index(algorithms, choice.Algorithm)
				t.Text, t.Fill, t.rank = strconv.Itoa(i+1), new(plot.Nth(i).Colour.Tint(0.45)), -1
			}
			tiles = append(tiles, t)
		}
		return tiles
	})
	if len(algorithms) == 0 && len(table.Rows) > 0 {
		s.say("The default algorithm, everywhere.")
	} else if len(algorithms) > 0 {
		names := []string{"·=default"}
		for i, name := range algorithms {
			names = append(names, fmt.Sprintf("%d=%s", i+1, name))
		}
		s.say("Key: %s.", strings.Join(names, ", "))
		s.table(table)
	}
	return s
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
