package serve

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/serve/publish"
	"switchpoint/internal/testbed"
	"switchpoint/internal/testbed/madeup"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// A published is a made-up tuning, and what each of some settings should drop from it.
type published struct {
	family, version, parameters, siteFile, inherited string
	// rules are algorithms such as bcast:binomial, numbered from 1 within each collective.
	rules  string
	layout tuning.Layout
	limits []protocols.Setting
	safety collectives.Safety
	drops  map[string]string
}

func assigned(text string) []tuning.Variable { return mpi.Assigned(strings.Fields(text)) }

func (p published) request(t *testing.T) (Request, mpi.Index) {
	d := mpi.Description{Identity: mpi.Identity{ID: "library", Family: p.family, Version: p.version}, Parameters: assigned(p.parameters)}
	d.Parameters = append(d.Parameters, tuning.Variable{Name: "ucx thresholds", Value: "2"})
	site := filepath.Join(t.TempDir(), "openmpi-mca-params.conf")
	if err := os.WriteFile(site, []byte(p.siteFile), 0o644); err != nil {
		t.Fatal(err)
	}
	d.Parts = []mpi.Part{{Path: site, Hash: "some"}}
	level, ids := tuning.Level{Safety: p.safety, Choices: tuning.Choices{Protocols: p.limits}}, map[collectives.Op]int{}
	for text := range strings.FieldsSeq(p.rules) {
		a, _ := collectives.ParseAlgorithm(text)
		ids[a.Op]++
		d.Algorithms = append(d.Algorithms, mpi.Algorithm{Op: a.Op, Name: a.Name, ID: ids[a.Op]})
		from, candidate := 800*ids[a.Op], collectives.Candidate{Algorithm: a.Name}
		level.Rules = append(level.Rules, collectives.Rule{Op: a.Op, FromBytes: from, ToBytes: from + 799, Candidate: candidate})
	}
	library, err := libraries.Open(d)
	if err != nil {
		t.Fatal(err)
	}
	made := tuning.Tuning{Format: tuning.Format, ID: "made", Partition: "p", Library: d.ID, Inherited: assigned(p.inherited),
		Results: madeup.Verified([]tuning.Result{{Layout: p.layout, Standing: tuning.First, Levels: []tuning.Level{level}}}, library.Vet)}
	index, files := publish.Build(library, made, mpi.Index{}, nil)
	dir := publish.Dir(t.TempDir())
	if _, err := dir.WriteTuning(made, files, false); err != nil {
		t.Fatal(err)
	}
	return Request{Published: dir, Partition: "p", Safety: p.safety, Layout: p.layout}, index
}

func TestASettingDropsOnlyWhatItAffects(t *testing.T) {
	const mca, all = "OMPI_MCA_", tuning.RulesGroup
	const dynamic, tree = mca + "coll_tuned_use_dynamic_rules=1 ", "allreduce:recursive_doubling bcast:binomial reduce:linear"
	const han = "coll_tuned_priority=30 coll_han_priority=35 coll_han_bcast_dynamic_global_communicator_module=6"
	node, nodes, thin := tuning.Packed(4, 4), tuning.Packed(4, 2), tuning.Packed(4, 1)
	for name, p := range map[string]published{
		"han across nodes": {family: "openmpi", version: "5.0.11", parameters: han, rules: "bcast:binomial reduce_scatter:ring", layout: nodes,
			safety: collectives.Fast, drops: map[string]string{
				mca + "coll=^hcoll,ucc " + mca + "coll_ucc_cls=basic " + mca + "coll_han_priority=90": "",
				mca + "coll=^han":                             "rules for bcast",
				mca + "coll_tuned_priority=40":                "rules for bcast",
				mca + "coll_han_priority=0":                   "rules for bcast",
				mca + "coll_han_use_simple_bcast=1":           "rules for bcast",
				mca + "coll_han_use_simple_gather=1":          "",
				mca + "coll_han_use_dynamic_file_rules=0":     all,
				mca + "coll_ucc_enable=1":                     all,
				mca + "coll_adapt_priority=100":               all,
				mca + "coll=^tuned":                           all,
				mca + "btl_tcp_eager_limit=1m":                all,
				mca + "pml=ob1":                               all,
				dynamic + mca + "coll_tuned_scan_algorithm=2": all,
				"UCX_RNDV_THRESH=auto":                        "",
				"UCX_RNDV_THRESH=8192":                        all,
			}},
		"a rank a node": {family: "openmpi", version: "5.0.11", parameters: han, rules: tree, layout: thin, safety: collectives.Strict,
			inherited: mca + "btl_sm_eager_limit=8192", drops: map[string]string{
				mca + "coll=^han " + mca + "btl_vader_eager_limit=64k": "",
				dynamic + mca + "coll_tuned_scan_algorithm=2":          "",
				mca + "coll_tuned_scan_algorithm=2":                    all,
				mca + "coll_tuned_dynamic_rules_filename=/mine":        all,
				mca + "coll_tuned_bcast_algorithm_knomial_radix=8":     "rules for bcast",
				mca + "coll_tuned_bcast_algorithm=1":                   "rules for bcast",
				mca + "coll_tuned_reduce_algorithm=1":                  "rules for reduce",
				mca + "coll_tuned_barrier_algorithm=two_proc":          all,

				mca + "coll_tuned_bcast_algorithm=1 " + mca + "coll_tuned_bcast_algorithm_segmentsize=8192": all,
			}},
		"the bits of sums": {family: "openmpi", version: "4.1.4", rules: "bcast:binomial", layout: node, safety: collectives.Reproducible,
			drops: map[string]string{mca + "coll_tuned_reduce_algorithm=linear": all, mca + "coll_tuned_alltoall_algorithm=pairwise": ""}},
		"the site's lists": {family: "openmpi", version: "4.1.4", siteFile: "coll = ^hcoll\npml = ^ucx\n", rules: tree, layout: node,
			parameters: "btl_vader_eager_limit=4096", limits: []protocols.Setting{{Transport: protocols.SharedMemory, EagerLimit: 16384}},
			safety: collectives.Strict, drops: map[string]string{
				mca + "coll=^ucc,hcoll " + mca + "pml=ob1 UCX_RNDV_THRESH=8192":      "",
				mca + "btl_vader_eager_limit=16k " + mca + "btl_sm_eager_limit=4096": "",
				mca + "coll=^ucc":                  all,
				mca + "pml=ucx":                    all,
				mca + "pml=^cm":                    all,
				mca + "btl_vader_eager_limit=4096": all + ", " + protocols.SharedMemory.LimitName(),
			}},
		"MPICH": {family: "mpich", version: "5.0.2", rules: "allreduce:smp bcast:nb", layout: thin, safety: collectives.Fast,
			parameters: `algorithms.json={"collective=allreduce":{"comm_type=intra":{"algorithm=a":{}}},` +
				`"collective=bcast":{"comm_type=intra":{"algorithm=b":{}}}}`,
			drops: map[string]string{
				"MPIR_CVAR_GATHER_INTRA_ALGORITHM=nb MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_CELL_SIZE=4096": "",
				"MPIR_CVAR_ALLREDUCE_COMPOSITION=2":                                                 "rules for allreduce",
				"MPIR_CVAR_REDUCE_INTRA_ALGORITHM=binomial":                                         "rules for allreduce",
				"MPIR_CVAR_IBCAST_INTRA_ALGORITHM=tsp_tree":                                         "rules for bcast",
				"MPIR_CVAR_BCAST_POSIX_INTRA_ALGORITHM=release_gather":                              all,
				"MPICH_COLL_SELECTION_TUNING_JSON_FILE=/mine":                                       all,
			}},
		"Intel MPI": {family: "intelmpi", rules: "allreduce:recursive_doubling bcast:binomial barrier:preset_1", layout: node,
			safety: collectives.Fast, drops: map[string]string{
				"I_MPI_FABRICS=shm:ofi I_MPI_CBWR=0": "",
				"I_MPI_ADJUST_ALLTOALLV=2":           "rules for barrier",
				"I_MPI_ADJUST_BCAST=3":               "rules for barrier and bcast",
				"I_MPI_ADJUST_BCAST_SEGMENT=4096":    "rules for barrier and bcast",
				"I_MPI_CBWR=1":                       all,
			}},
	} {
		t.Run(name, func(t *testing.T) {
			r, index := p.request(t)
			for env, want := range p.drops {
				r.Env = strings.Fields(env)
				settings, err := r.SettingsFrom(index)
				var dropped []string
				for _, conflict := range settings.Dropped {
					dropped = append(dropped, conflict.Group)
				}
				if got := strings.Join(dropped, ", "); err != nil || got != want || len(settings.Variables) == 0 && !strings.HasPrefix(want, all) {
					t.Errorf("%s drops %q and leaves %v, want %q dropped: %v", env, got, settings.Variables, want, err)
				}
				// A value that only has another spelling may be written again.
				for _, own := range r.Env {
					if want != "" && !slices.Contains(settings.Env, own) {
						t.Errorf("%s was overridden", own)
					}
				}
			}
		})
	}
}

func TestSettingsAreSeenBehindAWrapper(t *testing.T) {
	testbed.Need(t, "mpirun")
	p := published{family: "openmpi", version: "4.1.4", rules: "bcast:binomial", layout: tuning.Packed(4, 4), safety: collectives.Strict}
	for _, command := range []string{
		"timeout 1h mpirun --mca coll_tuned_scan_algorithm 2 -n 4 true",
		"env OMPI_MCA_coll_tuned_scan_algorithm=2 mpirun -n 4 true",
	} {
		r, index := p.request(t)
		if err := r.ReadCommand(strings.Fields(command)); err != nil {
			t.Fatal(err)
		}
		if settings, err := r.SettingsFrom(index); err != nil || len(settings.Dropped) != 1 || len(settings.Variables) > 0 {
			t.Errorf("%s gets %v: %v", command, settings.Variables, err)
		}
	}
}
