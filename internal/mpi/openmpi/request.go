package openmpi

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
)

// harmless are the options that move no rank, or only through the parameters that they set.
var harmless = strings.Fields(`allow-run-as-root mca gmca omca prtemca gprtemca pmixmca gpmixmca tune am x wdir wd path prefix noprefix
	output output-filename tag-output timestamp-output merge-stderr-to-stdout xml xml-file xterm timeout stdin tmpdir q quiet v verbose
	display display-map display-allocation display-devel-map display-devel-allocation display-topo report-bindings report-pid report-uri
	report-state-on-timeout get-stack-traces leave-session-attached debug-daemons launch-agent forward-signals s preload-binary
	preload-files set-cwd-to-session-dir enable-recovery disable-recovery fwd-mpirun-port index-argv-by-rank nooversubscribe`)

// A request is what mpirun is asked for, by its options and its parameters.
type request struct {
	programs []program
	// mapBy is the object that ranks are mapped by, and perNode its count if that is ppr:N:node.
	mapBy, rankBy, bindTo string
	perNode, coresPerRank int
	oversubscribe         bool
	defaultHostfile       string
	// obscure is something that shares the hosts out in an unknown way, but adds none.
	obscure error
}

// A program is one of a command's, with the hosts that were named for it.
type program struct {
	ranks int
	hosts []cluster.Host
	// hostfile is empty if the hosts came as a list.
	hostfile string
}

// read goes on after a doubt, so that the counts are there.
func (l Library) read(args, env []string) (r request, doubt error) {
	programs := cluster.Programs(args)
	given := options(args)
	if i := slices.IndexFunc(given, func(o cluster.Option) bool { return o.Name == "app" }); i >= 0 {
		if programs, doubt = cluster.PeekPrograms(given[i].Value); len(programs) > 0 {
			programs[0] = append(cluster.Without(given, "app"), programs[0]...)
		}
		if slices.ContainsFunc(given, func(o cluster.Option) bool { return slices.Contains([]string{"n", "np", "c", "H", "host"}, o.Name) }) {
			doubt = cmp.Or(doubt, errors.New("counts or hosts are given beside an app file"))
		}
	}
	if len(programs) == 0 {
		return r, cmp.Or(doubt, errors.New("the command names no program"))
	}
	r.defaultHostfile = l.siteFile("openmpi-default-hostfile", "prte-default-hostfile")
	if _, err := os.Stat(r.defaultHostfile); err != nil {
		r.defaultHostfile = ""
	}
	for _, parameter := range l.launchParameters(programs, env) {
		doubt = cmp.Or(doubt, r.readParameter(parameter, l.isPRRTE()))
	}
	for i, words := range programs {
		r.programs = append(r.programs, program{})
		for _, o := range options(words) {
			isOwn, err := r.programs[i].read(o)
			if !isOwn && i > 0 && !slices.Contains(harmless, o.Name) {
				err = cluster.Unfollowed(o.Words...)
			} else if !isOwn {
				err = r.readOption(o)
			}
			doubt = cmp.Or(doubt, err)
		}
	}
	return r, doubt
}

func (p *program) read(o cluster.Option) (isOwn bool, err error) {
	var isRepeated bool
	switch o.Name {
	case "n", "np", "c":
		isRepeated = p.ranks > 0 // 4.1 takes the last, and 5.0 the first
		p.ranks, err = cluster.Count(o)
	case "H", "host":
		var more []cluster.Host
		more, err = cluster.ParseHosts(o.Value)
		p.hosts, isRepeated = append(p.hosts, more...), p.hostfile != "" || len(more) == 0
	case "hostfile", "machinefile":
		isRepeated = p.hosts != nil
		p.hostfile = o.Value
		p.hosts, err = cluster.ListedHosts(o.Value)
		isRepeated = isRepeated || len(p.hosts) == 0
	default:
		return false, nil
	}
	if isRepeated {
		err = cmp.Or(err, cluster.Unfollowed(o.Words...))
	}
	return true, err
}

func (r *request) readOption(o cluster.Option) (err error) {
	switch o.Name {
	case "map-by":
		return r.readMapping(o)
	case "bynode", "byslot", "bycore":
		r.mapBy = strings.TrimPrefix(o.Name, "by")
	case "N", "npernode":
		r.perNode, err = cluster.Count(o)
	case "pernode":
		r.perNode = 1
	case "rank-by":
		r.rankBy = strings.ToLower(o.Value)
	case "bind-to":
		r.bindTo = strings.ToLower(o.Value)
	case "bind-to-core", "bind-to-socket":
		r.bindTo = strings.TrimPrefix(o.Name, "bind-to-")
	case "cpus-per-proc", "cpus-per-rank":
		r.coresPerRank, err = cluster.Count(o)
	case "oversubscribe":
		r.oversubscribe = true
	case "default-hostfile":
		r.defaultHostfile = o.Value
	case "npersocket", "use-hwthread-cpus", "cpu-set", "cpu-list":
		r.obscure = cluster.Unfollowed(o.Words...)
	default:
		if !slices.Contains(harmless, o.Name) {
			err = cluster.Unfollowed(o.Words...)
		}
	}
	return err
}

// readMapping reads a policy such as "node", "ppr:2:node:PE=4" or ":oversubscribe".
func (r *request) readMapping(o cluster.Option) (err error) {
	fields := strings.Split(strings.ReplaceAll(strings.ToLower(o.Value), ",", ":"), ":")
	r.mapBy, r.perNode = fields[0], 0
	qualifiers := fields[1:]
	switch r.mapBy {
	case "", "slot", "node", "hwthread", "core", "l1cache", "l2cache", "l3cache", "socket", "package", "numa":
	case "ppr":
		if len(fields) < 3 {
			return cluster.Unfollowed(o.Words...)
		} else if qualifiers = fields[3:]; fields[2] != "node" {
			r.obscure = cluster.Unfollowed(o.Words...)
		} else {
			r.perNode, err = cluster.Count(cluster.Option{Value: fields[1], Words: o.Words})
		}
	default:
		return cluster.Unfollowed(o.Words...)
	}
	for _, qualifier := range qualifiers {
		switch name, value, _ := strings.Cut(qualifier, "="); name {
		case "oversubscribe":
			r.oversubscribe = true
		case "pe":
			count, bad := cluster.Count(cluster.Option{Value: value, Words: o.Words})
			r.coresPerRank, err = count, cmp.Or(err, bad)
		case "span", "hwtcpus":
			r.obscure = cluster.Unfollowed(o.Words...)
		case "nooversubscribe", "corecpus", "display", "":
		default:
			return cluster.Unfollowed(o.Words...)
		}
	}
	return err
}

// readParameter takes a parameter for the option that it stands for. Those of the mappers and of the
// readers of allocations that it does not know are a doubt, and so are the other series' own.
func (r *request) readParameter(p tuning.Variable, isPRRTE bool) error {
	o := cluster.Option{Value: p.Value, Words: []string{p.String()}}
	names := map[string]string{
		"rmaps_base_mapping_policy": "map-by", "rmaps_base_ranking_policy": "rank-by", "hwloc_base_binding_policy": "bind-to",
		"orte_default_hostfile": "default-hostfile", "rmaps_base_n_pernode": "N", "rmaps_ppr_n_pernode": "N", "rmaps_base_bynode": "bynode",
	}
	if isPRRTE {
		names = map[string]string{
			"rmaps_default_mapping_policy": "map-by", "rmaps_default_ranking_policy": "rank-by", "hwloc_default_binding_policy": "bind-to",
			"prte_default_hostfile": "default-hostfile",
		}
	}
	isOff := slices.Contains([]string{"", "0", "false", "no"}, strings.ToLower(p.Value))
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains("_"+p.Name+"_", "_"+part+"_") })
	}
	switch o.Name = names[p.Name]; {
	case isOff || has("verbose", "display", "no_oversubscribe", "inherit"):
	case o.Name != "":
		return r.readOption(o)
	case p.Name == "rmaps_base_oversubscribe":
		r.oversubscribe = true
	case has("rmaps", "ras", "default_hostfile", "default_dash_host", "rankfile", "set_default_slots", "max_vm_size", "node_regex"):
		return cluster.Unfollowed(o.Words...)
	case has("hwloc") && has("cpus", "cpu", "slot_list", "topo_file"), has("hwloc_use_topo_file"):
		r.obscure = cluster.Unfollowed(o.Words...)
	}
	return nil
}

// siteFile returns a file of the installation, by its names in 4.1 and in 5.0, or "".
func (l Library) siteFile(old, current string) string {
	for _, path := range l.description.Paths() {
		if filepath.Base(path) != siteName {
			continue
		} else if l.isPRRTE() {
			return filepath.Join(filepath.Dir(path), current)
		}
		return filepath.Join(filepath.Dir(path), old)
	}
	return ""
}

// launchParameters returns the parameters in force for mpirun itself, without their prefix.
func (l Library) launchParameters(programs [][]string, env []string) []tuning.Variable {
	const prrtePrefix = "PRTE_MCA_"
	var args []string
	for _, words := range programs {
		args = append(args, cluster.Without(options(words))...)
	}
	assignments := fileAssignments([]string{l.siteFile(siteName, siteName)})
	if l.isPRRTE() {
		assignments = append(assignments, fileAssignments([]string{
			l.siteFile("", "prte-mca-params.conf"), filepath.Join(environ.Get(env, "HOME"), ".prte", "mca-params.conf"),
		})...)
	}
	for _, setting := range l.UserSettings(env, args) {
		assignments = append(assignments, setting.String())
	}
	for _, entry := range env {
		if rest, isOwn := strings.CutPrefix(entry, prrtePrefix); isOwn && l.isPRRTE() {
			assignments = append(assignments, envPrefix+rest)
		}
	}
	for _, o := range options(args) {
		if strings.HasSuffix(o.Name, "mca") {
			assignments = append(assignments, envPrefix+o.Value)
		}
	}
	var parameters []tuning.Variable
	for _, v := range mpi.Assigned(append(assignments, fileAssignments([]string{l.siteFile(overrideName, overrideName)})...)) {
		if name, isParameter := strings.CutPrefix(v.Name, envPrefix); isParameter {
			parameters = append(parameters, tuning.Variable{Name: name, Value: strings.Trim(v.Value, `"`)})
		}
	}
	return parameters
}
