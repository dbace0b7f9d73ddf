package tuning

// An Extent is the layouts that one set of files serves: a range of rank counts
// that fill nodes alike, or with MinPPN those of a range of ranks per node.
type Extent struct {
	MinRanks int `json:"min_ranks"`
	MaxRanks int `json:"max_ranks"`
	PPN      int `json:"ppn"`
	// MeasuredRanks, if set, is the count beyond which nothing was measured.
	MeasuredRanks int `json:"measured_ranks,omitempty"`
	MinPPN        int `json:"min_ppn,omitempty"`
	MinNodes      int `json:"min_nodes,omitempty"`
	MaxNodes      int `json:"max_nodes,omitempty"`
}

// ExtentOf returns the extent of one measured layout.
func ExtentOf(l Layout) Extent { return Extent{MinRanks: l.Ranks, MaxRanks: l.Ranks, PPN: l.PPN} }

// IsMerged reports whether the extent is more than one measured layout.
func (e Extent) IsMerged() bool { return e != ExtentOf(Layout{e.MaxRanks, e.PPN}) }

// Layout returns the largest layout.
func (e Extent) Layout() Layout { return Packed(e.MaxRanks, e.PPN) }

// Holds reports whether a layout may be one of the extent's. A range of ranks per
// node holds only layouts that are known in full.
func (e Extent) Holds(l Layout) bool {
	switch {
	case e.MinPPN > 0:
		return l.Ranks > 0 && e.MinPPN <= l.PPN && l.PPN <= e.PPN && e.MinNodes <= l.Nodes() && l.Nodes() <= e.MaxNodes
	case l.Ranks == 0:
		return l.PPN == 0 || l.PPN == e.PPN
	}
	return e.MinRanks <= l.Ranks && l.Ranks <= e.MaxRanks && (l.PPN == 0 || Packed(l.Ranks, l.PPN) == Packed(l.Ranks, e.PPN))
}

// RestsOn reports whether the extent's files may have been made from a measured layout's result.
func (e Extent) RestsOn(l Layout) bool {
	if e.MinPPN > 0 {
		return l.Nodes() > 1 && e.MinPPN-1 <= l.PPN && l.PPN <= e.PPN+1
	}
	return e.Holds(l) || e.MeasuredRanks > 0 && e.MeasuredRanks < e.MinRanks && l.PPN == e.PPN
}

// Basis returns that of a layout which the extent holds.
func (e Extent) Basis(l Layout) Basis {
	switch {
	case !e.IsMerged():
		return Measured
	case e.MeasuredRanks > 0 && l.Ranks > e.MeasuredRanks:
		return Extrapolated
	}
	return Interpolated
}
