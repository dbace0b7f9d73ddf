package profiler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A function is one that gets wrappers. Its roles have a letter for each argument:
//
//	n t    a count and a datatype that hold on every rank but a root
//	N V T  a count, or counts by rank, and a datatype that hold on a root, or on all ranks if there is none
//	d s r  the destination; the source of a receive that is posted beside a send; the root
//	c o q  the communicator; the op; the request or requests
type function struct {
	Name, Roles, Effect string
	Collective          bool
}

var blockingCollectives = map[string]string{
	"Allgather": "-nt-NTc", "Allgatherv": "-nt-V-Tc", "Allreduce": "--ntoc", "Alltoall": "-nt-NTc", "Alltoallv": "-----V-Tc",
	"Alltoallw": "--------c", "Barrier": "c", "Bcast": "-ntrc", "Exscan": "--ntoc", "Gather": "-nt-NTrc", "Gatherv": "-nt-V-Trc",
	"Reduce": "--ntorc", "Reduce_scatter": "--VToc", "Reduce_scatter_block": "--ntoc", "Scan": "--ntoc",
	"Scatter": "-NT-ntrc", "Scatterv": "-V-T-ntrc",
	"Neighbor_allgather": "------c", "Neighbor_allgatherv": "-------c", "Neighbor_alltoall": "------c",
	"Neighbor_alltoallv": "--------c", "Neighbor_alltoallw": "--------c",
}

var others = []function{
	{Name: "Init", Roles: "--", Effect: "INIT"}, {Name: "Init_thread", Roles: "----", Effect: "INIT"}, {Name: "Finalize", Effect: "FINALIZE"},
	{Name: "Recv", Roles: "-nt--c-"}, {Name: "Irecv", Roles: "-nts-c-"}, {Name: "Mrecv", Roles: "-nt--"}, {Name: "Imrecv", Roles: "-nt--"},
	{Name: "Sendrecv", Roles: "-ntd----s-c-"}, {Name: "Sendrecv_replace", Roles: "-ntd-s-c-"},
	{Name: "Probe", Roles: "--c-"}, {Name: "Iprobe", Roles: "--c--"}, {Name: "Mprobe", Roles: "--c--"}, {Name: "Improbe", Roles: "--c---"},
	{Name: "Wait", Roles: "--"}, {Name: "Waitall", Roles: "---"}, {Name: "Waitany", Roles: "----"}, {Name: "Waitsome", Roles: "-----"},
	{Name: "Test", Roles: "---"}, {Name: "Testall", Roles: "----"}, {Name: "Testany", Roles: "-----"}, {Name: "Testsome", Roles: "-----"},
	{Name: "Start", Roles: "q", Effect: "START"}, {Name: "Startall", Roles: "nq", Effect: "START"}, {Name: "Request_free", Roles: "q", Effect: "FREE"},
	{Name: "Put", Roles: "-nt-----"}, {Name: "Get", Roles: "-nt-----"}, {Name: "Accumulate", Roles: "-nt------"},
	{Name: "Win_fence", Roles: "--"}, {Name: "Win_lock", Roles: "----"}, {Name: "Win_unlock", Roles: "--"}, {Name: "Win_flush", Roles: "--"},
	{Name: "Comm_dup", Roles: "c-"}, {Name: "Comm_split", Roles: "c---"}, {Name: "Comm_create", Roles: "c--"}, {Name: "Cart_create", Roles: "c-----"},
	{Name: "File_read_all", Roles: "--nt-"}, {Name: "File_write_all", Roles: "--nt-"},
	{Name: "File_read_at_all", Roles: "---nt-"}, {Name: "File_write_at_all", Roles: "---nt-"},
}

// functions adds the nonblocking and persistent forms to the tables.
func functions() []function {
	all := slices.Clone(others)
	nonblocking := func(name string) string { return "I" + strings.ToLower(name) }
	for _, name := range []string{"Send", "Bsend", "Rsend", "Ssend"} {
		all = append(all, function{Name: name, Roles: "-ntd-c"}, function{Name: nonblocking(name), Roles: "-ntd-c-"},
			function{Name: name + "_init", Roles: "-ntd-cq", Effect: "PERSIST"})
	}
	for _, name := range slices.Sorted(maps.Keys(blockingCollectives)) {
		roles := blockingCollectives[name]
		all = append(all, function{Name: name, Roles: roles, Collective: true}, function{Name: nonblocking(name), Roles: roles + "-", Collective: true})
	}
	return all
}

// Position returns where the argument of a role is, from 1, or 0.
func (f function) Position(role string) int { return strings.Index(f.Roles, role) + 1 }

// A binding is one symbol by which programs call a function.
type binding struct {
	Symbol    string
	Fortran   bool
	Arguments []string
}

// Bindings returns C's, that of mpif.h and "use mpi", and the two spellings of
// "use mpi_f08". Fortran's last argument takes the error.
func (f function) Bindings() []binding {
	var arguments []string
	for i := range len(f.Roles) + 1 {
		arguments = append(arguments, fmt.Sprint("a", i))
	}
	all := []binding{{"MPI_" + f.Name, false, arguments[:max(len(f.Roles), 1)]}}
	for _, suffix := range []string{"_", "_f08_", "_f08ts_"} {
		all = append(all, binding{"mpi_" + strings.ToLower(f.Name) + suffix, true, arguments})
	}
	return all
}
