package simgrid

import (
	"fmt"
	"maps"
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/sys/usage"
)

// twins has SimGrid's name for each of the libraries' algorithms that it has too.
// Its split binary tree and its synchronised gather fail on some sizes.
var twins = map[collectives.Op]map[string]string{
	collectives.Allgather: {"bruck": "bruck", "brucks": "bruck", "recursive_doubling": "rdb", "ring": "NTSLR_NB", "neighbor": "ompi_neighborexchange"},
	collectives.Allreduce: {"nonoverlapping": "redbcast", "recursive_doubling": "rdb", "ring": "lr", "rabenseifner": "rab_rdb", "reduce_scatter_allgather": "rab_rdb"},
	collectives.Alltoall:  {"linear": "basic_linear", "scattered": "mvapich2_scatter_dest", "pairwise": "ring", "modified_bruck": "bruck", "brucks": "bruck"},
	collectives.Barrier: {
		"linear": "ompi_basic_linear", "double_ring": "ompi_doublering", "recursive_doubling": "ompi_recursivedoubling",
		"bruck": "ompi_bruck", "dissemination": "ompi_bruck", "tree": "ompi_tree",
	},
	collectives.Bcast: {
		"basic_linear": "flattree", "binomial": "binomial_tree", "pipeline": "ompi_pipeline",
		"scatter_allgather": "scatter_rdb_allgather", "scatter_recursive_doubling_allgather": "scatter_rdb_allgather",
		"scatter_allgather_ring": "scatter_LR_allgather", "scatter_ring_allgather": "scatter_LR_allgather",
	},
	collectives.Gather: {"basic_linear": "ompi_basic_linear", "binomial": "ompi_binomial"},
	collectives.Reduce: {
		"linear": "ompi_basic_linear", "chain": "ompi_chain", "pipeline": "ompi_pipeline", "binary": "ompi_binary", "binomial": "ompi_binomial",
		"in-order_binary": "ompi_in_order_binary", "rabenseifner": "scatter_gather", "reduce_scatter_gather": "scatter_gather",
	},
	collectives.ReduceScatter: {
		"non-overlapping": "default", "recursive_halving": "ompi_basic_recursivehalving", "ring": "ompi_ring", "butterfly": "ompi_butterfly",
		"pairwise": "mpich_pair", "recursive_doubling": "mpich_rdb",
	},
	collectives.Scatter: {"basic_linear": "ompi_basic_linear", "binomial": "ompi_binomial", "linear_nb": "ompi_linear_nb"},
}

func (s Simulation) algorithms() ([]string, error) {
	settings := []string{"smpi/coll-selector:" + libraries.Selector(s.Family)}
	for _, a := range s.Algorithms {
		twin, known := twins[a.Op][a.Name]
		if a.Op == "" {
			return nil, usage.Mark(fmt.Errorf("the algorithm %s needs its collective: write it like allreduce:ring", a))
		} else if !known {
			return nil, usage.Mark(fmt.Errorf("%s cannot be simulated: choose from %v", a, slices.Sorted(maps.Keys(twins[a.Op]))))
		}
		settings = append(settings, fmt.Sprintf("smpi/%s:%s", a.Op, twin))
	}
	return settings, nil
}
