package hybrid

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/mpi"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/sys/jsonfile"
	"switchpoint/internal/tuning"
)

// Load reads a stored result, or returns nil if there is none.
func Load(path string) (*Result, error) {
	var result Result
	if err := jsonfile.ReadUpTo(path, &result, &result.Format, Format, "run 'switchpoint app hybrid' again"); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &result, nil
}

func (l Launcher) path(r serve.Request) string {
	if l.library() == nil {
		return ""
	}
	launcher, _ := mpi.FindLauncher(r.Launcher) // a missing one differs from any
	return launcher.Program
}

// Serve returns the winner's variables, and a command made to run as it did. Without
// a command the ranks cannot be changed, so a known layout must be the winner's.
func (r Result) Serve(request serve.Request, command []string) (served []string, variables []tuning.Variable, err error) {
	layout, winner := r.Launcher.layout(request), *r.Winner
	fits := func(l tuning.Layout) bool {
		return cmp.Or(layout.Ranks, l.Ranks) == l.Ranks && cmp.Or(layout.PPN, l.PPN) == l.PPN
	}
	variables = r.Launcher.variables(winner)
	own := jobenv.Overriding(premises, userSettings(request.Env), slices.Concat(r.Inherited, variables))
	switch {
	case len(own) > 0:
		return command, nil, fmt.Errorf("you set %s", own[0])
	case r.Launcher.path(request) != r.Path || command != nil && (request.Args != nil) != (r.Path != "") ||
		command != nil && schedulers.Launcher(command[0]) != schedulers.Launcher(string(r.Launcher)) || slices.Contains(command, ":"):
		return command, nil, fmt.Errorf("it was raced under another launcher, as in %s", shellescape.QuoteCommand(r.Command))
	case command != nil && (fits(r.Given) || fits(winner.Layout)):
		return r.Launcher.command(command, winner), variables, nil
	case command == nil && fits(winner.Layout):
		return nil, variables, nil
	}
	return command, nil, fmt.Errorf("it is %s, and this is %s: race again, or ask env with --ranks %d --ppn %d", winner, layout, winner.Ranks, winner.PPN)
}
