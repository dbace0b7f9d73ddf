package cluster

import (
	"context"

	"switchpoint/internal/tuning"
)

// A Placement is where one launch's ranks go.
type Placement struct {
	// Hosts have exactly as many slots as they get ranks.
	Hosts []Host
	// Unbound ranks may use every core of their host.
	Unbound        bool
	Oversubscribed bool
}

// Layout returns the layout of the ranks.
func (p Placement) Layout() (layout tuning.Layout) {
	for _, host := range p.Hosts {
		layout.Ranks, layout.PPN = layout.Ranks+host.Slots, max(layout.PPN, host.Slots)
	}
	return layout
}

// A CommandLine reads and writes the arguments of a launcher, a library's or a scheduler's.
type CommandLine interface {
	// Program returns the arguments from the program on.
	Program(args []string) []string
	// Options returns those for a layout, where it is known, and for variables that
	// all ranks are to have. Ranks without a count per node leave room for other programs.
	Options(tuning.Layout, []tuning.Variable) []string
	// Resize returns options with their counts, mapping and binding replaced by those
	// of a layout whose ranks have a core for each of some threads.
	Resize(options []string, layout tuning.Layout, threads int) []string
	// Place replaces the mapping in one program's arguments by that of a file at path.
	// With bind it holds ranks to their cores, if it can.
	Place(args []string, slots []Slot, bind bool, path string) Placed
}

// Placed is what a launcher needs to put ranks in their slots.
type Placed struct {
	Args      []string
	FileText  string
	Variables []tuning.Variable
}

// A StepLauncher is a scheduler's own launcher, which starts ranks within a job.
type StepLauncher interface {
	CommandLine
	// Name is that of its program.
	Name() string
	// Forecast says where its arguments would put the ranks, in the job that an environment tells of or in a new one.
	Forecast(args, env []string) Forecast
	// Command returns the command, up to the program. An empty MPI plugin is the site's default.
	Command(placement Placement, plugin string) []string
	// OnEach runs a command once on each host, and returns what each printed, in any order.
	OnEach(ctx context.Context, env []string, hosts []Host, command ...string) ([]string, error)
}
