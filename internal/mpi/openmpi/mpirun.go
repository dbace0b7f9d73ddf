package openmpi

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

var keys = cluster.Keys{User: "username", Port: "port"}

func (Library) HostKeys() cluster.Keys { return keys }

// Exact slot counts place the ranks, so that
// mapping and binding within a host stay what the site's users get.
func (l Library) Command(placement cluster.Placement, folder string) ([]string, error) {
	var lines strings.Builder
	for _, host := range placement.Hosts {
		access, _ := keys.Write(host.Access)
		fmt.Fprintf(&lines, "%s slots=%d%s\n", host.Name, host.Slots, access)
	}
	hostfile := filepath.Join(folder, "hosts")
	command := []string{l.description.Launcher, "--hostfile", hostfile, "-n", strconv.Itoa(placement.Layout().Ranks)}
	if os.Geteuid() == 0 {
		command = append(command, "--allow-run-as-root")
	}
	if placement.Unbound || placement.Oversubscribed {
		command = append(command, "--bind-to", "none")
	}
	if placement.Oversubscribed {
		command = append(command, "--mca", "mpi_yield_when_idle", "1")
	}
	return command, os.WriteFile(hostfile, []byte(lines.String()), 0o644)
}

// valuedOptions take one value. They are known so that the program, and with
// it the end of the launcher's own options, can be found.
var valuedOptions = strings.Fields(`n np c N npernode npersocket H host hostfile machinefile default-hostfile
	map-by rank-by bind-to x wdir wd path prefix tune am rankfile rf output output-filename timeout stdin
	cpu-set cpu-list cpus-per-proc display runtime-options report-uri report-pid launch-agent app
	cf cartofile cpus-per-rank debugger hnp max-restarts max-vm-size ompi-server personality ppr preload-files
	report-events xml-file xterm tmpdir add-host add-hostfile forward-signals exec-agent pset`)

func wantsMore(name string, values []string) bool {
	return len(values) < 2 && strings.HasSuffix(name, "mca") || len(values) == 0 && slices.Contains(valuedOptions, name)
}

func options(args []string) []cluster.Option {
	found, _ := cluster.Parse(args, wantsMore)
	return found
}

func (Library) Hosts(args []string) (hosts []cluster.Host) {
	var listed []cluster.Host
	for _, o := range options(args) {
		switch o.Name {
		case "hostfile", "machinefile":
			lines, _ := cluster.ListedHosts(o.Value) // the launcher reports a bad one
			hosts = cluster.Merge(lines)
		case "H", "host":
			more, _ := cluster.ParseHosts(o.Value)
			listed = append(listed, more...)
			hosts = cluster.Merge(listed)
		}
	}
	return hosts
}

func (Library) Options(layout tuning.Layout, variables []tuning.Variable) (args []string) {
	if layout.PPN > 0 {
		args = []string{"-n", strconv.Itoa(layout.Ranks), "--map-by", fmt.Sprintf("ppr:%d:node", layout.PPN)}
	} else if layout.Ranks > 0 {
		args = []string{"-n", strconv.Itoa(layout.Ranks), "--bind-to", "none"}
	}
	for _, v := range variables {
		args = append(args, "-x", v.String())
	}
	return args
}

func (Library) Program(args []string) []string {
	_, program := cluster.Parse(args, wantsMore)
	return program
}
