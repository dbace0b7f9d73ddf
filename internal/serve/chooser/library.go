package chooser

import (
	"fmt"
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/tuning"
)

// The variables that the chooser reads.
const (
	// ReportVariable has rank 0 say at the end how its calls ran.
	ReportVariable = "SWITCHPOINT_CHOOSER_REPORT"
	// SkipVariable lists collectives to leave to the library.
	SkipVariable   = "SWITCHPOINT_CHOOSER_SKIP"
	engineVariable = "SWITCHPOINT_CHOOSER_ENGINE"
	tableVariable  = "SWITCHPOINT_CHOOSER_TABLE"
	// shimVariable is read by nothing. A file is checked only if a variable names it.
	shimVariable = "SWITCHPOINT_CHOOSER_SHIM"
)

// A Library is an MPI library under the chooser.
type Library struct {
	libraries.Library
	Binaries Binaries
	// bySearch has the shim found by name, since LD_PRELOAD cannot hold a path with a space.
	bySearch bool
}

// In returns a library whose deployments suit files below a folder. Only the chooser's depend on that.
func In(folder string, library libraries.Library) libraries.Library {
	if l, ok := library.(Library); ok {
		l.bySearch = strings.Contains(folder, " ")
		return l
	}
	return library
}

func (l Library) Offers(op collectives.Op, layout tuning.Layout) (offers []collectives.Offer) {
	candidates := composed(op, layout)
	for _, offer := range l.Library.Offers(op, layout) {
		candidates = append(candidates, offer.Candidate)
	}
	// Some are right only for calls that have been vouched for, and so are not among those.
	for _, a := range l.Describe().Algorithms {
		if c := (collectives.Candidate{Algorithm: a.Name}); a.Op == op && op.IsMore() && !slices.Contains(candidates, c) {
			candidates = append(candidates, c)
		}
	}
	for _, candidate := range candidates {
		if offer, runs := l.Vet(op, candidate, layout.Ranks); runs {
			offers = append(offers, offer)
		}
	}
	return offers
}

func (l Library) Vet(op collectives.Op, c collectives.Candidate, ranks int) (offer collectives.Offer, runs bool) {
	if k, isComposed := compositionOf(op, c); isComposed {
		offer, runs = k.offer(op, c), true
	} else {
		offer, runs = l.VetCall(op, c, ranks)
	}
	// The table takes any range of sizes a rank, whatever the library's own rules can.
	offer.Span, offer.ByTotal = collectives.Confined, false
	if isSizeless(op) {
		offer.Span, offer.MinBytes = collectives.Whole, 0
	}
	return offer, runs
}

// isSizeless reports whether the ranks of a call have no size to agree on.
func isSizeless(op collectives.Op) bool { return op == collectives.Alltoallv }

// way returns a candidate as the engine reads it.
func (l Library) way(op collectives.Op, c collectives.Candidate, layout tuning.Layout) string {
	variables := "-"
	if _, isComposed := compositionOf(op, c); !isComposed {
		variables = l.Switch(op, c, layout)
	}
	return fmt.Sprintf("%s:%s:%d:%d:%s", op, c.Algorithm, c.SegmentBytes, c.Fanout, variables)
}

func (l Library) Variant(op collectives.Op, c collectives.Candidate, layout tuning.Layout) string {
	return "@" + l.way(op, c, layout)
}

// Nothing comes between the chooser and a call. An algorithm that another component hides gains nothing, and loses its race.
func (Library) Canary(tuning.Block) tuning.Deployment { return tuning.Deployment{} }

func (Library) Obstacle(collectives.Op, bool, string) (string, []collectives.Offer) { return "", nil }

// A choice lasts for its one call.
func (Library) Touched(collectives.Rule) []collectives.Op { return nil }

func (l Library) Racing(d tuning.Deployment) tuning.Deployment {
	if slices.ContainsFunc(d.Groups, func(g tuning.Group) bool { return g.Skip != "" }) {
		return d
	}
	return l.beside(d, nil)
}

// Deploy gives a communicator its block by its rank count alone. A sweep launches only layouts that the blocks are for.
func (l Library) Deploy(settings tuning.Settings, blocks []tuning.Block) tuning.Deployment {
	d := l.Library.Deploy(settings, nil)
	if table := (Table{}).With(tuning.Extent{}, blocks...); table.HasRules() {
		return l.beside(d, table)
	}
	return d
}

func (l Library) beside(d tuning.Deployment, table Table) tuning.Deployment {
	own := l.DeployTable(table)
	return tuning.Deployment{Groups: slices.Concat(own.Groups, d.Groups), Files: slices.Concat(own.Files, d.Files)}
}

// DeployTable returns the chooser with a table, as one group.
func (l Library) DeployTable(table Table) tuning.Deployment {
	variables := []tuning.Variable{
		{Name: engineVariable, Value: tuning.Folder + "/" + engineName}, {Name: tableVariable, Value: tuning.Folder + "/" + tableName},
		// Open MPI warns of a variable that it is to forward and that is not set.
		{Name: SkipVariable, Value: "none", Separator: ","},
	}
	if l.bySearch {
		variables = append(variables, tuning.Variable{Name: shimVariable, Value: tuning.Folder + "/" + shimName},
			tuning.Variable{Name: "LD_LIBRARY_PATH", Value: tuning.Folder, Separator: ":"}, tuning.Variable{Name: "LD_PRELOAD", Value: shimName, Separator: ":"})
	} else {
		variables = append(variables, tuning.Variable{Name: "LD_PRELOAD", Value: tuning.Folder + "/" + shimName, Separator: ":"})
	}
	var names []string
	for _, v := range variables {
		names = append(names, v.Name)
	}
	d := l.Forward(names)
	d.Groups[0].Variables, d.Groups[0].Skip = append(variables, d.Groups[0].Variables...), SkipVariable
	d.Files = append(d.Files, tuning.File{Name: shimName, Content: string(l.Binaries.Shim)},
		tuning.File{Name: engineName, Content: string(l.Binaries.Engine)}, tuning.File{Name: tableName, Content: l.Text(table, Patience)})
	return d
}
