package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"switchpoint/collectives"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
)

// MPICH stands in for these libraries, and ignores their variables.

func TestMVAPICH2IsSweptByItsVariables(t *testing.T) {
	testbed.NeedFull(t)
	u := newUser(t, testbed.MPICH4(t))
	folder := u.builtWithout(map[string]string{"mpicc": u.library.Mpicc})
	source := u.write("version.c", `#include <mpi.h>
#include <stdio.h>
int main(void) { int is; MPI_Initialized(&is); return puts("MVAPICH2 Version:\t2.3.7") < 0; }`)
	u.expect(0, u.command("sh", "-ec", `mpicc.mpich "$1" -o "$0/mpichversion"; cp "$(command -v mpirun.mpich)" "$0/mpirun"; ln -s "$(command -v hydra_pmi_proxy)" "$0"`, folder, source))
	u.library.Mpirun = filepath.Join(folder, "mpirun")
	tuned := decode[tuning.Tuning](u, u.sweep("30s"))
	result := tuned.Results[0]
	if !strings.HasPrefix(tuned.Library, "mvapich2-2.3.7") || !strings.Contains(strings.Join(result.Notes, "\n"), "is untested") ||
		!slices.Contains(result.Screened, "MV2_SMP_USE_CMA") || len(result.Level(collectives.Fast).Rules) > 0 {
		t.Errorf("%s: screened %q, notes %q, levels %+v", tuned.Library, result.Screened, result.Notes, result.Levels)
	}
}

func TestCrayMPICHIsNotTakenForMPICH(t *testing.T) {
	testbed.NeedFull(t)
	u, _ := newClusterUser(t, testbed.MPICH4(t))
	folder := filepath.Dir(u.builtWithout(nil))
	u.expect(0, u.command("sh", "-ec", `cd "$0"; mkdir bin lib; ln -s "$(command -v mpicc.mpich)" bin/mpicc; ln -s "$(command -v mpichversion)" bin
		ln -s "$(cc -print-file-name=libmpich.so)" lib`, folder))
	u.env = append(u.env, "PATH="+folder+"/bin:"+os.Getenv("PATH"), "CRAY_MPICH_DIR="+folder, "CRAY_MPICH_VERSION=8.1.28", "SLURM_MPI_TYPE=pmi2")
	if found := u.rehearse("debug"); !strings.HasPrefix(found["mpi"], "craympich-8.1.28") || !strings.Contains(found["hosts"], "is untested") {
		t.Errorf("%q", found)
	}
}
