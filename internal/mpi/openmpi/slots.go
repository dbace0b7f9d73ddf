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

// Place uses the sequential mapper unless it binds, which leaves binding as the site has it.
func (l Library) Place(args []string, slots []cluster.Slot, bind bool, path string) cluster.Placed {
	found, program := cluster.Parse(args, wantsMore)
	replaced, own, text := []string{"bind-to"}, []string{"--map-by", "rankfile:file=" + path}, Rankfile(slots)
	if !bind {
		replaced, own = []string{"hostfile", "machinefile", "H", "host"}, []string{"--hostfile", path, "--map-by", "seq"}
		text = sequence(slots)
	} else if l.isVersion4() {
		own = []string{"--rankfile", path}
	}
	return cluster.Placed{Args: slices.Concat(cluster.Without(found, append(replaced, mapping...)...), own, program), FileText: text}
}

// sequence returns a hostfile with a line for each rank. It renames this machine, since 4.1's
// sequential mapper knows it by no other name.
func sequence(slots []cluster.Slot) string {
	var text strings.Builder
	own, _ := os.Hostname() // then mpirun reports the old name
	for _, slot := range slots {
		if slot.Host == "localhost" || slot.Host == "127.0.0.1" {
			slot.Host = cmp.Or(own, slot.Host)
		}
		access, _ := keys.Write(slot.Access)
		text.WriteString(slot.Host + access + "\n")
	}
	return text.String()
}

func (Library) Resize(given []string, layout tuning.Layout, threads int) []string {
	kept := cluster.Without(options(given), append(mapping, "n", "np", "c", "bind-to", "cpus-per-proc")...)
	return append(kept, "-n", strconv.Itoa(layout.Ranks), "--map-by", fmt.Sprintf("ppr:%d:node:PE=%d", layout.PPN, threads), "--bind-to", "core")
}
