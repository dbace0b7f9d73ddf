package scaling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"switchpoint/internal/tuning/profile"
	"switchpoint/protocols"
)

const (
	// fewestValues of a parameter tell its growth. Rank counts cost more, and get by with one fewer.
	fewestValues   = 4
	mostParameters = 3
	// A function matters if it takes this share of any run.
	matters       = 0.01
	mostFunctions = 15
)

// A Model is how one application's time scales. Times are one rank's, in seconds.
type Model struct {
	Name string `json:"name"`
	Runs int    `json:"runs"`
	// Parameters vary in the model. Base is the largest run's setting, which has the others too.
	Parameters     []string        `json:"parameters"`
	Base           profile.Setting `json:"base"`
	Oversubscribed bool            `json:"oversubscribed"`
	// Computation is all time outside MPI. It is timed, where its Functions are only sampled.
	Computation    Fit             `json:"computation"`
	Functions      []Function      `json:"functions"`
	Communications []Communication `json:"communications"`
	Notes          []string        `json:"notes"`

	runs    []profile.Profile
	largest profile.Profile
	machine Machine
}

// A Function is the model of one of the program's own.
type Function struct {
	Name string `json:"name"`
	Fit
}

// New fits a model to the runs that are like the newest, which comes first.
func New(profiles []profile.Profile, machine Machine) (*Model, error) {
	newest := profiles[0]
	m := &Model{Name: newest.Name, machine: machine, Notes: []string{}}
	m.runs = slices.DeleteFunc(slices.Clone(profiles), func(p profile.Profile) bool {
		return p.ExitCode != 0 || p.Library != newest.Library || p.Tuning != newest.Tuning ||
			!slices.EqualFunc(p.Parameters, newest.Parameters, func(a, b profile.Parameter) bool { return a.Name == b.Name })
	})
	if left := len(profiles) - len(m.runs); left > 0 {
		m.Notes = append(m.Notes, fmt.Sprintf("Left out %d run(s) that failed, or had another library, tuning or set of parameters than the newest.", left))
	}
	if err := m.chooseParameters(newest); err != nil {
		return nil, err
	}
	m.largest = slices.MaxFunc(m.runs, func(a, b profile.Profile) int { return cmp.Or(a.Ranks-b.Ranks, cmp.Compare(a.Seconds, b.Seconds)) })
	m.Runs, m.Base = len(m.runs), m.largest.Setting()
	m.Oversubscribed = slices.ContainsFunc(m.runs, func(p profile.Profile) bool { return p.Oversubscribed })
	m.Computation = fitLaw(pointsOf(m.runs, computing), m.Parameters)
	functions, groups := m.thoseThatMatter()
	for _, name := range functions {
		m.Functions = append(m.Functions, Function{name, fitLaw(pointsOf(m.runs, func(p profile.Profile) float64 { return sampled(p)[name] }), m.Parameters)})
	}
	for _, name := range groups {
		m.Communications = append(m.Communications, m.fitCommunication(name))
	}
	if _, swept := machine.line(m.largest.Layout); !swept {
		m.Notes = append(m.Notes, "No sweep has measured this partition, so alpha and beta come from the runs alone, and do not change with the layout.")
	} else if _, known := machine.path(protocols.Network); !known {
		m.Notes = append(m.Notes, "No sweep has measured this partition's network, so all ranks are taken to talk as they do within a node.")
	}
	return m, nil
}

func valuesOf(runs []profile.Profile, name string) (values []float64) {
	for _, p := range runs {
		values = append(values, p.Setting().Value(name))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func enough(name string) int {
	if name == profile.Ranks {
		return fewestValues - 1
	}
	return fewestValues
}

// chooseParameters holds each that has too few values at its largest.
func (m *Model) chooseParameters(newest profile.Profile) error {
	var missing []string
	for _, p := range newest.Setting() {
		values := valuesOf(m.runs, p.Name)
		if len(values) >= enough(p.Name) {
			m.Parameters = append(m.Parameters, p.Name)
			continue
		}
		if missing = append(missing, toAdd(p.Name, values)); len(values) > 1 {
			held := profile.Parameter{Name: p.Name, Value: slices.Max(values)}
			m.runs = slices.DeleteFunc(m.runs, func(run profile.Profile) bool { return run.Setting().Value(p.Name) != held.Value })
			m.Notes = append(m.Notes, fmt.Sprintf("%s is held at %s. To model it too, add runs with %s.", p.Name, held.Text(), toAdd(p.Name, values)))
		}
	}
	m.Parameters = slices.DeleteFunc(m.Parameters, func(name string) bool { return len(valuesOf(m.runs, name)) < enough(name) })
	switch {
	case len(m.Parameters) == 0:
		return fmt.Errorf("%d run(s) of %s are too few for a model: add runs with %s", len(m.runs), m.Name, cmp.Or(strings.Join(missing, ", or with "), "all parameters varied on one rank count"))
	case len(m.Parameters) > mostParameters:
		return fmt.Errorf("%v all vary, and a model takes %d parameters: keep some the same", m.Parameters, mostParameters)
	}
	return nil
}

// toAdd proposes values by doubling the largest.
func toAdd(name string, values []float64) string {
	var more []string
	for next := 2 * slices.Max(append(values, 0.5)); len(values)+len(more) < enough(name); next *= 2 {
		more = append(more, profile.Parameter{Value: next}.Text())
	}
	return name + "=" + strings.Join(more, ",")
}

// varying returns those of some parameters that differ among runs.
func varying(runs []profile.Profile, parameters []string) []string {
	return slices.DeleteFunc(slices.Clone(parameters), func(name string) bool { return len(valuesOf(runs, name)) < 2 })
}

func pointsOf(runs []profile.Profile, value func(profile.Profile) float64) (points []Point) {
	for _, p := range runs {
		at := p.Setting()
		i := slices.IndexFunc(points, func(point Point) bool { return slices.Equal(point.At, at) })
		if i < 0 {
			i, points = len(points), append(points, Point{At: at})
		}
		points[i].Values = append(points[i].Values, value(p))
	}
	return points
}

// computing keeps a little where several threads were in MPI at once.
func computing(p profile.Profile) float64 { return max(p.Seconds-p.InMPI(), p.Seconds/1000) }

// sampled shares a run's computing out among its functions.
func sampled(p profile.Profile) map[string]float64 {
	seconds, total := map[string]float64{}, 0.0
	for _, f := range p.Functions {
		total += f.Seconds
	}
	for _, f := range p.Functions {
		seconds[f.Name] = f.Seconds / total * computing(p)
	}
	return seconds
}

// thoseThatMatter returns functions by their share of all runs' time, and all
// communication, since what is small here may dominate at scale.
func (m *Model) thoseThatMatter() (functions, groups []string) {
	shares, seen, total := map[string]float64{}, map[string]bool{}, 0.0
	for _, p := range m.runs {
		total += p.Seconds
		for name, seconds := range sampled(p) {
			shares[name] += seconds
		}
		for function, call := range p.Calls {
			if p.Ranks > 1 && call.Seconds > 0 {
				seen[group(function)] = true
			}
		}
	}
	maps.DeleteFunc(shares, func(_ string, seconds float64) bool { return seconds < matters*total })
	functions = slices.SortedFunc(maps.Keys(shares), func(a, b string) int { return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b)) })
	return functions[:min(len(functions), mostFunctions)], slices.Sorted(maps.Keys(seen))
}
