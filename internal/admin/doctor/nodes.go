package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/cluster/schedulers"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve"
	"switchpoint/internal/serve/jobenv"
	"switchpoint/internal/serve/prolog"
	"switchpoint/internal/sys/digest"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/sys/proc"
	"switchpoint/internal/sys/textfile"
	"switchpoint/internal/tuning"
)

const maxFileBytes = 16 << 20

// A View is what a rank would find on one node.
type View struct {
	Host string
	// Facts are variables, and the digests of the launcher and the tuning's files.
	Facts      []tuning.Variable
	Unreadable []string
}

// Look returns this node's view.
func Look(env []string) View {
	host, _ := os.Hostname() // it only labels the view
	v := View{Host: host, Facts: append(libraries.UserSettings(env), tuning.Variable{Name: jobenv.TuningVariable, Value: environ.Get(env, jobenv.TuningVariable)})}
	launcher, _ := mpi.FindLauncher("") // a node without one differs from those that have one
	v.Facts = append(v.Facts, tuning.Variable{Name: "mpirun", Value: launcher.Program})
	for _, variable := range jobenv.Applied(env) {
		variable.Value = jobenv.Ours(variable)
		if info, err := os.Stat(variable.Value); !filepath.IsAbs(variable.Value) || err == nil && info.IsDir() {
			continue
		}
		if text, err := textfile.Read(tuning.FileOf(variable.Value), maxFileBytes); err == nil {
			v.Facts = append(v.Facts, tuning.Variable{Name: "the content of " + variable.Value, Value: digest.Of(text)})
		} else {
			v.Unreadable = append(v.Unreadable, variable.Value)
		}
	}
	return v
}

// nodes looks on every node of the job, under the tuning that the shell has or would get.
func nodes(ctx context.Context, request serve.Request) Finding {
	env := request.Env
	if job := schedulers.For(env); job.Launcher() == nil {
		return Finding{"nodes", Warning, fmt.Sprintf("the other nodes were not looked at, since %s has no launcher of its own", job.Name())}
	}
	if environ.Get(env, jobenv.TuningVariable) == "" {
		settings, _ := request.Settings() // the tuning's own check reports this
		env = settings.Env
	}
	views, err := lookEverywhere(ctx, environ.Unset(env, prolog.Marker))
	if err != nil {
		return Finding{"nodes", Failed, err.Error()}
	}
	for _, v := range views {
		if len(v.Unreadable) > 0 {
			return Finding{"nodes", Failed, fmt.Sprintf("%s cannot read %s, so its ranks would choose other algorithms and hang: "+
				"have it mounted there, or set %s=1", v.Host, v.Unreadable[0], jobenv.DisableVariable)}
		}
		if names := differing(views[0], v); len(names) > 0 {
			return Finding{"nodes", Failed, fmt.Sprintf("%s and %s differ in %s: ranks that disagree can hang", views[0].Host, v.Host, strings.Join(names, ", "))}
		}
	}
	return Finding{"nodes", OK, fmt.Sprintf("all %d node(s) see the same variables and files", len(views))}
}

func lookEverywhere(ctx context.Context, env []string) ([]View, error) {
	job := schedulers.For(env)
	hosts, err := job.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	printed, err := job.Launcher().OnEach(ctx, env, hosts, self, "look")
	if err != nil {
		return nil, fmt.Errorf("cannot run %s on every node: %w", self, err)
	}
	var views []View
	for _, text := range printed {
		var v View
		// A prolog may print too.
		if start := strings.Index(text, `{"Host"`); start >= 0 && json.NewDecoder(strings.NewReader(text[start:])).Decode(&v) == nil {
			views = append(views, v)
		}
	}
	if len(views) != len(hosts) {
		return nil, fmt.Errorf("only %d of %d nodes answered%s", len(views), len(hosts), proc.Quote(strings.Join(printed, "\n")))
	}
	slices.SortFunc(views, func(a, b View) int { return strings.Compare(a.Host, b.Host) })
	return views, nil
}

func differing(a, b View) []string {
	names := map[string]bool{}
	for _, fact := range slices.Concat(a.Facts, b.Facts) {
		if !slices.Contains(a.Facts, fact) || !slices.Contains(b.Facts, fact) {
			names[fact.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
