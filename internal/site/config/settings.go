package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"switchpoint/collectives"
)

// Local is the partition that is this machine.
const Local = "local"

// Settings are what each partition can have for itself.
type Settings struct {
	Mpirun    string    `toml:"mpirun"`
	Mpicc     string    `toml:"mpicc"`
	Launcher  Launcher  `toml:"launcher"`
	SrunMPI   string    `toml:"srun_mpi"`
	Libraries []Library `toml:"libraries"`

	Hostfile        Path        `toml:"hostfile"`
	Topology        string      `toml:"topology"`
	Ranks           Counts      `toml:"ranks"`
	PPN             Counts      `toml:"ppn"`
	Collectives     Collectives `toml:"collectives"`
	Sizes           SizeRange   `toml:"sizes"`
	Budget          Duration    `toml:"budget"`
	LaunchTimeout   Duration    `toml:"launch_timeout"`
	MaxLoss         Fraction    `toml:"max_loss"`
	MaxEager        Size        `toml:"max_eager"`
	AllowLowerEager bool        `toml:"allow_lower_eager"`
	AssumeFarCores  bool        `toml:"assume_far_cores"`
	BuiltinKnobs    bool        `toml:"builtin_knobs"`
	Knobs           []Knob      `toml:"knob"`
	PerCall         bool        `toml:"per_call" json:",omitempty"`
	Reach           Reach       `toml:"reach"`
	Deny            Denials     `toml:"deny"`
	Staging         bool        `toml:"staging"`

	MaxNodes     Whole    `toml:"max_nodes"`
	MaxNodeHours Amount   `toml:"max_node_hours"`
	Account      string   `toml:"account"`
	QOS          string   `toml:"qos"`
	Reservation  string   `toml:"reservation"`
	SbatchArgs   []string `toml:"sbatch_args"`
	SubmitArgs   []string `toml:"submit_args" json:",omitempty"`
	// BlockedTimeout is the follower's, and no part of what a job is told.
	BlockedTimeout Duration `toml:"blocked_timeout" json:"-"`

	Schedule       Schedule `toml:"schedule"`
	FullSweepDays  Whole    `toml:"full_sweep_days"`
	StaleAfterDays Whole    `toml:"stale_after_days"`
}

func defaultSettings() Settings {
	return Settings{
		Launcher:       Mpirun,
		Collectives:    collectives.All(),
		Sizes:          SizeRange{8, 4 << 20},
		Budget:         Duration(5 * time.Minute),
		LaunchTimeout:  Duration(30 * time.Second),
		MaxLoss:        0.2,
		MaxEager:       1 << 20,
		AssumeFarCores: true,
		BuiltinKnobs:   true,
		Reach:          2,
		MaxNodes:       8,
		BlockedTimeout: Duration(2 * time.Hour),
		Schedule:       "0 2 * * *",
		FullSweepDays:  7,
		StaleAfterDays: 14,
	}
}

// A Library says how to get one MPI library into the environment.
type Library struct {
	Name     Name     `toml:"name"`
	Setup    string   `toml:"setup"`
	Modules  []string `toml:"modules"`
	Mpirun   string   `toml:"mpirun"`
	Mpicc    string   `toml:"mpicc"`
	Launcher Launcher `toml:"launcher"`
	SrunMPI  string   `toml:"srun_mpi"`
}

// LibraryNames returns the names of the libraries to sweep. Where none is
// listed, the one that is at hand has the name "".
func (s Settings) LibraryNames() []string {
	names := make([]string, max(len(s.Libraries), 1))
	for i, library := range s.Libraries {
		names[i] = string(library.Name)
	}
	return names
}

// WithLibrary returns the settings for sweeping one library, and that library.
func (s Settings) WithLibrary(name string) (Settings, Library, error) {
	i := slices.Index(s.LibraryNames(), name)
	switch {
	case i < 0 && s.LibraryNames()[0] == "":
		return s, Library{}, fmt.Errorf("the configuration names no library of this partition: leave %q out", name)
	case i < 0:
		return s, Library{}, fmt.Errorf("the partition has no library %q: choose from %q", name, s.LibraryNames())
	case len(s.Libraries) == 0:
		return s, Library{}, nil
	}
	l := s.Libraries[i]
	s.Mpirun, s.Mpicc = cmp.Or(l.Mpirun, s.Mpirun), cmp.Or(l.Mpicc, s.Mpicc)
	s.Launcher, s.SrunMPI = cmp.Or(l.Launcher, s.Launcher), cmp.Or(l.SrunMPI, s.SrunMPI)
	s.Libraries = nil
	return s, l, nil
}

func (s Settings) check() error {
	names := s.LibraryNames()
	for i, name := range names {
		if len(names) > 1 && name == "" || slices.Index(names, name) < i {
			return fmt.Errorf("library %d has the name %q: give each library a name of its own", i+1, name)
		}
	}
	return checkKnobs(s.Knobs)
}

// A Launcher is the kind of command that starts ranks.
type Launcher string

// The launchers.
const (
	Mpirun Launcher = "mpirun"
	Srun   Launcher = "srun"
)

func (l *Launcher) UnmarshalTOML(value any) error { return oneOf(l, flagText(value), Mpirun, Srun) }

// A Schedule is a line of cron's, or Never.
type Schedule string

// Never keeps the daemon from sweeping a partition unasked.
const Never Schedule = "never"

func (s *Schedule) UnmarshalTOML(value any) error {
	*s = Schedule(flagText(value))
	// The parser panics on a time zone with nothing after it.
	text := string(*s)
	if strings.Contains(text, "TZ=") {
		text += " "
	}
	if _, err := cron.ParseStandard(text); err != nil && *s != Never {
		return fmt.Errorf("bad schedule %q (%w): write it like \"0 2 * * *\", \"@daily\" or %q", *s, err, Never)
	}
	return nil
}

// Denials are algorithms, each of one collective or of all.
type Denials collectives.Denials

func (d *Denials) UnmarshalTOML(value any) (err error) {
	if *d = nil; flagText(value) != "" {
		*d, err = ParseList(flagText(value), collectives.ParseAlgorithm)
	}
	return err
}
