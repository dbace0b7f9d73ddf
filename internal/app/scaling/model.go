package scaling

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/tuning/profile"
)

const (
	// fewestValues of a parameter tell its growth. Rank counts cost more, and get by with one fewer.
	fewestValues   = 4
	mostParameters = 3
)

// A Model is how one application's time scales. Times are one rank's, in seconds.
type Model struct {
	Name string `json:"name"`
	Runs int    `json:"runs"`
	// Parameters vary in the model. Base is the largest run's setting, which has the others too.
	Parameters     []string        `json:"parameters"`
	Base           profile.Setting `json:"base"`
	Oversubscribed bool            `json:"oversubscribed"`
	// Computation is all time outside MPI, but for waiting for a core. It is timed, where its Functions are only sampled.
	Computation Fit        `json:"computation"`
	Functions   []Function `json:"functions"`
	// CoreWaiting is how much of the computation of the other ranks on its core a rank waits for outside MPI.
	CoreWaiting float64 `json:"core_waiting"`
	// Memory is a rank's resident bytes, if the profiles have them.
	Memory         *Fit            `json:"memory"`
	Communications []Communication `json:"communications"`
	Notes          []string        `json:"notes"`

	runs    []profile.Profile
	largest profile.Profile
	// parts add up to the computation. They are the well-sampled functions, and the rest.
	parts   []Fit
	machine Machine
	network network
}

// New fits a model to the runs that are like the newest, which comes first.
func New(profiles []profile.Profile, machine Machine) (*Model, error) {
	newest := profiles[0]
	m := &Model{Name: newest.Name, machine: machine, network: machine.network(newest.Tuning != ""), Notes: []string{}}
	m.runs = slices.DeleteFunc(slices.Clone(profiles), func(p profile.Profile) bool {
		return p.ExitCode != 0 || p.Library != newest.Library || p.Tuning != newest.Tuning || isBlurred(p) && !isBlurred(newest) ||
			!slices.EqualFunc(p.Parameters, newest.Parameters, func(a, b profile.Parameter) bool { return a.Name == b.Name })
	})
	if left := len(profiles) - len(m.runs); left > 0 {
		m.Notes = append(m.Notes, fmt.Sprintf("Left out %d run(s) that failed, had another library, tuning or set of parameters than the newest, or were oversubscribed under release 1.0.0.", left))
	}
	if err := m.chooseParameters(newest); err != nil {
		return nil, err
	}
	m.largest = slices.MaxFunc(m.runs, func(a, b profile.Profile) int { return cmp.Or(a.Ranks-b.Ranks, cmp.Compare(a.Seconds, b.Seconds)) })
	m.Runs, m.Base = len(m.runs), m.largest.Setting()
	m.Oversubscribed = slices.ContainsFunc(m.runs, func(p profile.Profile) bool { return p.Oversubscribed })
	for _, name := range m.groups() {
		m.Communications = append(m.Communications, m.fitCounts(name))
	}
	m.fitComputation()
	for i := range m.Communications {
		m.calibrate(&m.Communications[i])
	}
	m.noteWhatIsUnknown()
	return m, nil
}

// isBlurred reports whether a profile does not tell waiting for a core from computing.
func isBlurred(p profile.Profile) bool { return p.Oversubscribed && p.Machines == 0 }

// Profiles returns the runs that the model was fitted to.
func (m *Model) Profiles() []profile.Profile { return m.runs }

func (m *Model) noteWhatIsUnknown() {
	if slices.ContainsFunc(m.runs, isBlurred) {
		m.Notes = append(m.Notes, "Release 1.0.0 made these profiles, so waiting for a core counts as computation. Profile the runs again.")
	}
	if len(m.machine.Results) == 0 {
		m.Notes = append(m.Notes, "No sweep has measured this partition, so alpha and beta come from the runs alone, and do not change with the layout.")
	} else if m.network.Network.Basis == p2p.Nominal {
		m.Notes = append(m.Notes, "No sweep has measured this partition's network, so all ranks are taken to talk as they do within a node.")
	}
	if len(m.machine.Caches) == 0 {
		m.Notes = append(m.Notes, "The ranges do not allow for data that outgrow a cache. Run 'switchpoint memory' on one of the partition's nodes.")
	} else if m.Memory == nil {
		m.Notes = append(m.Notes, "The ranges do not allow for data that outgrow a cache, since some profiles do not have their memory. Profile the runs again under another name.")
	}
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
