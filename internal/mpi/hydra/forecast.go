package hydra

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
)

// harmless are the options that move no rank to another host. Hydra's -map-by acts within one.
var harmless = strings.Fields(`genv env genvlist envlist genvexcl envexcl genvnone envnone genvall envall wdir path l prepend-rank
	prepend-pattern outfile-pattern errfile-pattern launcher launcher-exec bootstrap bootstrap-exec enable-x disable-x map-by membind
	topolib iface demux disable-auto-cleanup disable-hostname-propagation enable-hostname-propagation print-all-exitcodes
	print-rank-map profile v verbose usize nameserver gpus-per-proc gpu-subdevs-per-proc memory-alloc-kinds pmi-port s tune gtool`)

// A Request is what Hydra is asked for. What is not asked is 0.
type Request struct {
	Ranks, PPN int
	// Hosts are as they were listed, and From is the option that did so.
	Hosts   []cluster.Host
	From    string
	Binding tuning.Binding
}

func (l Launcher) Forecast(args, env []string, job cluster.CurrentJob) cluster.Forecast {
	r, err := Read(args, env)
	if err == nil {
		err = l.defaults(env)
	}
	return r.Forecast(env, job, err)
}

// defaults doubts a file that places the ranks of every command, since a command overrides it only in part.
func (l Launcher) defaults(env []string) error {
	const name = "mpiexec.hydra.conf"
	prefix := strings.TrimSuffix(filepath.Dir(filepath.Dir(l.Path)), "/usr")
	for _, path := range []string{environ.Get(env, "HYDRA_CONFIG_FILE"), environ.Get(env, "HOME") + "/." + name, prefix + "/etc/" + name} {
		programs, _ := cluster.PeekPrograms(path) // Hydra goes on without one too
		if slices.ContainsFunc(options(slices.Concat(programs...)), func(o cluster.Option) bool { return !slices.Contains(harmless, o.Name) }) {
			return cluster.Unfollowed(path)
		}
	}
	return nil
}

// Read reads a command and its -configfile. It goes on after a doubt, so that the counts are there.
func Read(args, env []string) (r Request, doubt error) {
	r.Binding = binding(environ.Get(env, "HYDRA_BINDING"))
	programs := cluster.Programs(args)
	given, program := cluster.Parse(args, wantsMore)
	if i := slices.IndexFunc(given, func(o cluster.Option) bool { return o.Name == "configfile" }); i >= 0 {
		if programs, doubt = cluster.PeekPrograms(given[i].Value); len(programs) > 0 {
			programs[0] = append(cluster.Without(given, "configfile"), programs[0]...)
		}
		if program != nil || len(programs) == 0 {
			doubt = cmp.Or(doubt, cluster.Unfollowed(given[i].Words...))
		}
	}
	for _, words := range programs {
		ranks, err := r.readProgram(options(words))
		if r.Ranks += ranks; ranks == 0 && len(programs) > 1 {
			err = cmp.Or(err, errors.New("one of the programs has no -n"))
		}
		doubt = cmp.Or(doubt, err)
	}
	if path := environ.Get(env, "HYDRA_HOST_FILE"); path != "" && r.From == "" {
		doubt = cmp.Or(doubt, r.list(cluster.Option{Name: "f", Value: path, Words: []string{path}}))
	}
	if kernel := environ.Get(env, "HYDRA_RMK"); kernel != "" {
		doubt = cmp.Or(doubt, cluster.Unfollowed("HYDRA_RMK="+kernel))
	}
	return r, doubt
}

func (r *Request) readProgram(given []cluster.Option) (ranks int, doubt error) {
	for _, o := range given {
		var err error
		switch {
		case (o.Name == "n" || o.Name == "np") && ranks == 0:
			ranks, err = cluster.Count(o)
		case o.Name == "ppn" || o.Name == "perhost" || o.Name == "grr":
			r.PPN, err = cluster.Count(o)
		case slices.Contains(hostFileOptions, o.Name) || slices.Contains(hostListOptions, o.Name):
			err = r.list(o)
		case o.Name == "bind-to" || o.Name == "binding":
			r.Binding = binding(o.Value)
		case !slices.Contains(harmless, o.Name):
			err = cluster.Unfollowed(o.Words...)
		}
		doubt = cmp.Or(doubt, err)
	}
	return ranks, doubt
}

func (r *Request) list(o cluster.Option) (err error) {
	if r.Hosts, err = listedBy(o); err == nil && (r.From != "" || len(r.Hosts) == 0) {
		err = cluster.Unfollowed(o.Words...)
	}
	r.From = o.Name
	return err
}

func binding(value string) tuning.Binding {
	switch object, count, _ := strings.Cut(value, ":"); {
	case object == "none":
		return tuning.Unbound
	case (object == "core" || object == "hwthread") && (count == "" || count == "1"):
		return tuning.ToCore
	case object == "core" || object == "socket" || object == "numa":
		return tuning.ToCores
	}
	return ""
}

// Forecast places the ranks, unless there is a doubt already. Each listed host takes
// as many as it has slots, or -ppn, and the list is gone through again until all are placed.
func (r Request) Forecast(env []string, job cluster.CurrentJob, doubt error) cluster.Forecast {
	listed := r.Hosts
	switch foreign := cluster.ForeignJob(env); {
	case listed != nil:
	case job.Allocation().Scheduler == cluster.LSF && environ.Get(env, "LSF_BINDIR") == "":
		doubt = cmp.Or(doubt, cluster.Unfollowed("LSB_MCPU_HOSTS without LSF_BINDIR"))
	case job.Allocation().InJob:
		if listed = job.Granted(); listed == nil {
			doubt = cmp.Or(doubt, cluster.ErrNoHosts)
		}
	case foreign != "":
		doubt = cmp.Or(doubt, cluster.Unfollowed(foreign))
	default:
		listed = cluster.Local()
	}
	// Neighbours of one name are one entry, which matters to -ppn.
	var entries []cluster.Host
	for _, host := range listed {
		if len(entries) == 0 || entries[len(entries)-1].Name != host.Name {
			entries = append(entries, cluster.Host{Name: host.Name})
		}
		last := &entries[len(entries)-1]
		last.Slots = cmp.Or(r.PPN, last.Slots+max(host.Slots, 1))
	}
	left := cmp.Or(r.Ranks, cluster.Sum(cluster.Slots(entries)))
	if left > cluster.MaxRanks {
		doubt = cmp.Or(doubt, fmt.Errorf("the limit is %d ranks", cluster.MaxRanks))
	}
	if doubt != nil {
		return cluster.Forecast{Layout: tuning.Layout{Ranks: r.Ranks, PPN: r.PPN}, Doubt: doubt}
	}
	var runs []cluster.Host
	for left > 0 {
		run := entries[len(runs)%len(entries)]
		run.Slots = min(run.Slots, left)
		runs, left = append(runs, run), left-run.Slots
	}
	f := cluster.Tally(runs)
	f.Affinity.Binding = r.Binding
	return f
}
