package openmpi

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/testbed"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

func TestMain(m *testing.M) { testbed.Seeded(m) }

// lookUp reads a rules file as the library does, and returns its algorithm.
func lookUp(t *rapid.T, file string, collective, ranks, bytes int) (algorithm int) {
	fields := strings.Fields(regexp.MustCompile(`#.*`).ReplaceAllString(file, ""))
	next := func() int {
		number, err := strconv.Atoi(fields[0])
		if fields = fields[1:]; err != nil {
			t.Fatal(err)
		}
		return number
	}
	for range next() {
		id := next()
		for block := range next() {
			applies := next() <= ranks || block == 0
			for row := range next() {
				from, choice, _, _ := next(), next(), next(), next()
				if row == 0 && from != 0 {
					t.Fatal("a first row does not start at 0")
				}
				if id == collective && applies && from <= bytes {
					algorithm = choice
				}
			}
		}
	}
	if len(fields) > 0 {
		t.Fatal("numbers are left over")
	}
	return algorithm
}

func TestARulesFileMeansItsRulesAndNothingElse(t *testing.T) {
	algorithmID := func(_ collectives.Op, name string) int { return len(name) }
	forms := map[collectives.Op]struct {
		id    int
		total bool
	}{collectives.Bcast: {7, false}, collectives.Alltoall: {3, true}}
	rapid.Check(t, func(t *rapid.T) {
		var blocks []tuning.Block
		rulesAt := map[int]collectives.Rules{}
		for _, ranks := range slices.Sorted(slices.Values(rapid.SliceOfDistinct(rapid.IntRange(2, 6), rapid.ID).Draw(t, "ranks"))) {
			for _, op := range []collectives.Op{collectives.Alltoall, collectives.Bcast} {
				for from := rapid.IntRange(0, 9).Draw(t, "from"); from < 8; from += rapid.IntRange(0, 2).Draw(t, "gap") {
					name := rapid.SampledFrom([]string{"a", "bb"}).Draw(t, "algorithm")
					rule := collectives.Rule{Op: op, FromBytes: from, ToBytes: from + rapid.IntRange(0, 3).Draw(t, "width"), Candidate: collectives.Candidate{Algorithm: name}}
					rulesAt[ranks], from = append(rulesAt[ranks], rule), rule.ToBytes+1
				}
			}
			blocks = append(blocks, tuning.Block{Ranks: ranks, Rules: rulesAt[ranks]})
		}
		file := classicRules(blocks, algorithmID)
		for op, form := range forms {
			for cell := range 8 * 13 {
				ranks, bytes := cell/13+1, cell%13
				compared := bytes
				if form.total {
					compared *= ranks
				}
				if got, want := lookUp(t, cmp.Or(file, "0"), form.id, ranks, compared), len(rulesAt[ranks].Choice(op, bytes).Algorithm); got != want {
					t.Fatalf("%s, %d ranks, %d bytes: algorithm %d, want %d\n%s", op, ranks, bytes, got, want, file)
				}
			}
		}
	})
}

func TestAnUnknownAlgorithmIsFastOnly(t *testing.T) {
	library := New(mpi.Description{Algorithms: []mpi.Algorithm{{Op: collectives.Bcast, Name: "novel", ID: 10}}})
	if offers := library.Offers(collectives.Bcast, tuning.Packed(4, 4)); len(offers) != 1 || offers[0].Safety != collectives.Fast {
		t.Error(offers)
	}
}

func TestWhatIsCoupledToALimitIsOnlyRaised(t *testing.T) {
	library := New(mpi.Description{Identity: mpi.Identity{Version: "4.1.4"}, Parameters: []tuning.Variable{
		{Name: "btl_vader_max_send_size", Value: "32768"}, {Name: "btl_vader_segment_size", Value: "4194304"},
	}})
	for limit, want := range map[int]string{
		16512:   "btl_vader_eager_limit=16512\n",
		1 << 20: "btl_vader_eager_limit=1048576\nbtl_vader_max_send_size=1048576\nbtl_vader_segment_size=268435456\n",
	} {
		if got := library.Deploy(tuning.Settings{tuning.LimitSetting(protocols.Setting{Transport: protocols.SharedMemory, EagerLimit: limit})}, nil).Files[0].Content; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUserSettingsComeFromEverywhere(t *testing.T) {
	tune := write(t, "\ufeff# mine\r\na = 1\r\n--mca b 2 -x UCX_C=3\r\nd=weak\r\n")
	var got []string
	for _, v := range (Library{}).UserSettings([]string{"OMPI_MCA_d=4", "OMPI_MCA_e=weak", "EDITOR=vi"}, []string{"--tune", tune, "-mca", "e", "5", "./app"}) {
		got = append(got, strings.TrimPrefix(v.String(), envPrefix))
	}
	if want := []string{"a=1", "b=2", "d=4", "e=5", "UCX_C=3"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestKnobsAreDeployedOnceAndUCXsAreForwardedTogether(t *testing.T) {
	library := New(mpi.Description{Identity: mpi.Identity{Version: "4.1.4"}})
	deployment := library.Deploy(tuning.Settings{
		tuning.LimitSetting(protocols.Setting{Transport: protocols.Network, EagerLimit: 1 << 20}),
		library.Knob("btl_tcp_max_send_size").At("524288"), library.Knob("btl_sm_fbox_size").At("16384"),
		library.Knob("UCX_RNDV_SCHEME").At("put_zcopy"), library.Knob("UCX_ZCOPY_THRESH").At("1"),
	}, nil)
	const forwarded = "-x UCX_RNDV_SCHEME=put_zcopy\n-x UCX_ZCOPY_THRESH=1\n"
	if got := deployment.Files[1].Content; got != "btl_tcp_eager_limit=1048576\nbtl_tcp_max_send_size=1048576\nbtl_vader_fbox_size=16384\n"+forwarded {
		t.Error(got)
	}
	if len(deployment.Groups) != 3 || deployment.Files[0].Content != forwarded {
		t.Errorf("%+v", deployment)
	}
}
