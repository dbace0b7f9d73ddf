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
func Rankfile(seats []cluster.Seat) string {
	var text strings.Builder
	for _, seat := range seats {
		fmt.Fprintf(&text, "rank %d=%s slot=%d\n", seat.Rank, seat.Host, seat.Core)
	}
	return text.String()
}

// Seat implements mpi.Library. The sequential mapper leaves binding as the site has it.
func (l Library) Seat(args []string, seats []cluster.Seat, bind bool, path string) (seated []string, file string) {
	found, program := cluster.Parse(args, wantsMore)
	switch {
	case !bind:
		kept := cluster.Without(found, append(mapping, "hostfile", "machinefile", "H", "host")...)
		return slices.Concat(kept, []string{"--hostfile", path, "--map-by", "seq"}, program), cluster.HostLines(byOwnName(seats))
	case strings.HasPrefix(l.description.Version, "4."):
		seated = []string{"--rankfile", path}
	default:
		seated = []string{"--map-by", "rankfile:file=" + path}
	}
	return slices.Concat(cluster.Without(found, append(mapping, "bind-to")...), seated, program), Rankfile(seats)
}

// byOwnName renames this machine, since 4.1's sequential mapper knows it by no other name.
func byOwnName(seats []cluster.Seat) []cluster.Seat {
	seats = slices.Clone(seats)
	own, _ := os.Hostname() // then mpirun reports the old name
	for i, seat := range seats {
		if seat.Host == "localhost" || seat.Host == "127.0.0.1" {
			seats[i].Host = cmp.Or(own, seat.Host)
		}
	}
	return seats
}

// Resize implements mpi.Library.
func (Library) Resize(given []string, layout tuning.Layout, threads int) []string {
	kept := cluster.Without(options(given), append(mapping, "n", "np", "c", "bind-to", "cpus-per-proc")...)
	return append(kept, "-n", strconv.Itoa(layout.Ranks), "--map-by", fmt.Sprintf("ppr:%d:node:PE=%d", layout.PPN, threads), "--bind-to", "core")
}
