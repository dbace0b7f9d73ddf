package bench

import (
	"strings"
	"testing"
	"time"

	"switchpoint/protocols"
)

// fake runs a shell script in place of a launcher, to inject its faults.
func fake(t *testing.T, script string) (Launch, error) {
	t.Helper()
	const start = "echo '@rank a k 0,1 9 A CPU'; echo '[1,0]<stdout>:@rank b k 2 9 A CPU'; "
	trial := Trial{Task: Messages, Limit: 500 * time.Millisecond}
	return Run(t.Context(), Job{
		Command: []string{"sh", "-c", start + script}, Folder: t.TempDir(), Ranks: 2, Trials: []Trial{trial, trial}, StartLimit: 20 * time.Second,
	})
}

func TestAFailureIsPinnedOnTheFirstTrialWithoutALine(t *testing.T) {
	const first = "echo @ready 2; echo '@result 0 1.5 8 90 400 0.01'; "
	for script, want := range map[string]Failure{
		first + "echo oops >&2; exit 1":  Crashed,
		first + "trap '' TERM; sleep 60": Hung,
		first + "echo @end":              "",
	} {
		launch, err := fake(t, script)
		if err != nil || launch.Failure != want || len(launch.Samples) != 1 || launch.Samples[0].Value != 1.5 || launch.Ranks[1].Processor != "A CPU" {
			t.Fatalf("%s: got %+v, %v", script, launch, err)
		}
		if distance, steady := launch.Samples[0].Distance(); distance != protocols.Near || steady {
			t.Error("cores that moved count as steady")
		}
	}
}

func TestSeparateOneRankJobsAreCaught(t *testing.T) {
	if _, err := fake(t, "echo @ready 1; echo @ready 1; echo @end"); err == nil || !strings.Contains(err.Error(), "separate one-rank jobs") {
		t.Error(err)
	}
}
