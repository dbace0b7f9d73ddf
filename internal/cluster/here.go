package cluster

import (
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"

	"switchpoint/internal/sys/environ"
)

const localhost = "localhost"

// Canonical returns hosts without their users, and with "localhost" for each name of this machine.
func Canonical(hosts []Host) []Host {
	own, _ := os.Hostname() // then only "localhost" is this machine
	own = strings.ToLower(own)
	short, _, _ := strings.Cut(own, ".")
	renamed := make([]Host, len(hosts))
	for i, host := range hosts {
		name := strings.ToLower(host.Name[strings.Index(host.Name, "@")+1:])
		if name == own || name == short || own == short && strings.HasPrefix(name, own+".") || isLoopback(name) {
			name = localhost
		}
		renamed[i] = Host{Name: name, Slots: host.Slots}
	}
	return renamed
}

func isLoopback(name string) bool {
	if !strings.HasPrefix(name, "127.") {
		return name == "localhost.localdomain"
	}
	_, err := netip.ParseAddr(name)
	return err == nil
}

// IsLocal reports whether a canonical host is this machine.
func (h Host) IsLocal() bool { return h.Name == localhost }

var allowedCPUs = regexp.MustCompile(`(?m)^Cpus_allowed_list:\s*(\S+)`)

// LocalCores counts the cores that this process may use, without starting a program. Unless they are all of the
// machine's, a launcher may count more. It returns 0 if it cannot tell, or if hwloc is told of another machine.
func LocalCores(env []string) (count int, areAll bool) {
	const folder = "/sys/devices/system/cpu/"
	status, _ := os.ReadFile("/proc/self/status") // then nothing matches
	allowed := allowedCPUs.FindStringSubmatch(string(status))
	if allowed == nil || environ.Get(env, "HWLOC_XMLFILE")+environ.Get(env, "HWLOC_SYNTHETIC")+environ.Get(env, "HWLOC_FSROOT") != "" {
		return 0, false
	}
	cpus, _ := Expand("cpu[" + allowed[1] + "]") // the kernel's lists are well formed
	cores := map[string]bool{}
	for _, cpu := range cpus {
		// A CPU that is offline has no such file.
		if siblings, err := os.ReadFile(folder + cpu + "/topology/thread_siblings_list"); err == nil {
			cores[string(siblings)] = true
		}
	}
	online, _ := os.ReadFile(folder + "online")
	all, _ := Expand("cpu[" + strings.TrimSpace(string(online)) + "]")
	return len(cores), len(all) > 0 && !slices.ContainsFunc(all, func(cpu string) bool { return !slices.Contains(cpus, cpu) })
}

// ForeignJob returns a variable by which launchers find the nodes of a scheduler that is not supported, or "".
func ForeignJob(env []string) string {
	for _, entry := range env {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case "LOADL_HOSTFILE", "COBALT_NODEFILE", "FLUX_URI", "PJM_JOBID":
			return name
		}
	}
	return ""
}
