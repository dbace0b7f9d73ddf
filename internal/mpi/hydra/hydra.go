// Package hydra knows the launcher of MPICH, MVAPICH and Intel MPI. It hands its
// whole environment to every rank.
package hydra

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
)

var versionLine = regexp.MustCompile(`HYDRA build details:\s*Version:\s*(\S+)`)

// Version returns the one in the output of "mpirun --version", or "" if that is not Hydra's.
func Version(banner string) string {
	if match := versionLine.FindStringSubmatch(banner); match != nil {
		return match[1]
	}
	return ""
}

var keys = cluster.Keys{User: "user", Interface: "ifhn", Binding: "binding"}

// HostKeys returns those of its hostfiles.
func (Launcher) HostKeys() cluster.Keys { return keys }

func hostLine(host cluster.Host) string {
	access, _ := keys.Write(host.Access)
	return fmt.Sprintf("%s:%d%s\n", host.Name, host.Slots, access)
}

// Command returns the launcher and its arguments, up to the program. Variables
// are for the ranks.
func Command(launcher string, placement cluster.Placement, folder string, variables ...tuning.Variable) ([]string, error) {
	var lines strings.Builder
	for _, host := range placement.Hosts {
		if placement.Unbound || placement.Oversubscribed {
			host.Binding = ""
		}
		lines.WriteString(hostLine(host))
	}
	hostfile := filepath.Join(folder, "hosts")
	command := []string{launcher, "-machinefile", hostfile, "-n", strconv.Itoa(placement.Layout().Ranks)}
	for _, v := range variables {
		command = append(command, "-genv", v.Name, v.Value)
	}
	return command, os.WriteFile(hostfile, []byte(lines.String()), 0o644)
}

// valuedOptions take one value. They are known so that the program, and with it
// the end of the launcher's own options, can be found.
var valuedOptions = strings.Fields(`n np ppn perhost grr f hostfile machinefile machine hosts host hostlist wdir path
	launcher launcher-exec bootstrap bootstrap-exec rmk bind-to binding map-by membind topolib iface configfile
	genvlist envlist genvexcl envexcl outfile-pattern errfile-pattern prepend-pattern demux tune gtool s
	nameserver order-nodes localhost usize gpus-per-proc gpu-subdevs-per-proc memory-alloc-kinds`)

func wantsMore(name string, values []string) bool {
	if name == "genv" || name == "env" {
		return !strings.Contains(strings.Join(values, "="), "=") // NAME VALUE, or NAME=VALUE
	}
	return len(values) == 0 && slices.Contains(valuedOptions, name)
}

func options(args []string) []cluster.Option {
	found, _ := cluster.Parse(args, wantsMore)
	return found
}

// A Launcher gives the libraries their methods that read and write its arguments.
type Launcher struct {
	// Path is that of its program, within its installation.
	Path string
}

func (Launcher) Options(layout tuning.Layout, variables []tuning.Variable) (args []string) {
	if layout.Ranks > 0 {
		args = []string{"-n", strconv.Itoa(layout.Ranks)}
	}
	if layout.PPN > 0 {
		args = append(args, "-ppn", strconv.Itoa(layout.PPN))
	}
	for _, v := range variables {
		args = append(args, "-env", v.Name, v.Value)
	}
	return args
}

func (Launcher) Program(args []string) []string {
	_, program := cluster.Parse(args, wantsMore)
	return program
}

// UserSettings returns the variables with some prefixes that an environment, or
// after it the launcher's arguments, give the ranks.
func UserSettings(env, args []string, prefixes ...string) []tuning.Variable {
	assignments := slices.Clone(env)
	for _, o := range options(args) {
		if o.Name == "genv" || o.Name == "env" {
			assignments = append(assignments, o.Value)
		}
	}
	return mpi.Assigned(slices.DeleteFunc(assignments, func(entry string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	}))
}
