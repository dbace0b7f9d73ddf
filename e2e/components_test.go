package e2e_test

import (
	"strings"
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

// Every rank names its components, and many ranks print far more than is kept.
func TestAComponentAboveTunedIsSeenOnManyRanks(t *testing.T) {
	const ranks = 32
	check := func(t *testing.T, library testbed.Library, want string, env ...string) {
		u := newUser(t, library)
		u.env = append(u.env, env...)
		machine := u.machine()
		machine.Hosts = []cluster.Host{{Name: machine.Hosts[0].Name, Slots: ranks}}
		launch, err := machine.Launch(t.Context(), tuner.Request{
			Phase: tuner.Reach, Layout: tuning.Packed(ranks, ranks), StopAfter: time.Minute,
			Choices: tuning.Choices{Rules: collectives.Rules{{Op: collectives.Bcast, FromBytes: 1048, ToBytes: 1048}}},
			Trials:  []bench.Trial{{Task: bench.Try, Op: collectives.Bcast, Bytes: 1048, Limit: time.Minute}},
		})
		if err != nil || len(launch.Samples) != 1 {
			t.Fatal(err, launch.Messages)
		}
		reason, _ := machine.Library.Obstacle(collectives.Bcast, launch.Samples[0].Value == 1, launch.Messages)
		if !strings.Contains(reason, want) {
			t.Errorf("got %q", reason)
		}
	}
	t.Run("sm", func(t *testing.T) { check(t, testbed.OpenMPI4(t), "(sm) runs them", "OMPI_MCA_coll_sm_priority=100") })
	t.Run("ucc", func(t *testing.T) {
		testbed.NeedFull(t)
		check(t, testbed.OpenMPI5(t), "ucc runs them", "OMPI_MCA_coll_ucc_enable=1", "OMPI_MCA_coll_ucc_priority=100")
	})
}
