package openmpi

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"switchpoint/internal/cluster"
	"switchpoint/internal/tuning"
)

var mapping = []string{"map-by", "rank-by", "N", "npernode", "npersocket", "pernode", "rankfile", "rf"}

// Rankfile binds each rank to its core.
func Rankfile(slots []cluster.Slot) string {
	var text strings.Builder
	for _, slot := range slots {
		fmt.Fprintf(&text, "rank %d=%s slot=%d\n", slot.Rank, slot.Host, slot.Core)
	}
	return text.String()
}

// Place implements mpi.Library. The sequential mapper leaves binding as the site has it.
func (l Library) Place(args []string, slots []cluster.Slot, bind bool, path string) (placed []string, file string) {
	found, program := cluster.Parse(args, wantsMore)
	switch {
	case !bind:
		kept := cluster.Without(found, append(mapping, "hostfile", "machinefile", "H", "host")...)
		return slices.Concat(kept, []string{"--hostfile", path, "--map-by", "seq"}, program), cluster.HostLines(byOwnName(slots))
	case strings.HasPrefix(l.description.Version, "4."):
		placed = []string{"--rankfile", path}
	default:
		placed = []string{"--map-by", "rankfile:file=" + path}
	}
	return slices.Concat(cluster.Without(found, append(mapping, "bind-to")...), placed, program), Rankfile(slots)
}

// byOwnName renames this machine, since 4.1's sequential mapper knows it by no other name.
func byOwnName(slots []cluster.Slot) []cluster.Slot {
	slots = slices.Clone(slots)
	own, _ := os.Hostname() // then mpirun reports the old name
	for i, slot := range slots {
		if slot.Host == "localhost" || slot.Host == "127.0.0.1" {
			slots[i].Host = cmp.Or(own, slot.Host)
		}
	}
	return slots
}

// Resize implements mpi.Library.
func (Library) Resize(given []string, layout tuning.Layout, threads int) []string {
	kept := cluster.Without(options(given), append(mapping, "n", "np", "c", "bind-to", "cpus-per-proc")...)
	return append(kept, "-n", strconv.Itoa(layout.Ranks), "--map-by", fmt.Sprintf("ppr:%d:node:PE=%d", layout.PPN, threads), "--bind-to", "core")
}
