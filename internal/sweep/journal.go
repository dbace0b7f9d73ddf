package sweep

import (
	"context"
	"slices"
	"sync"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/sys/digest"
	"switchpoint/store"
	"switchpoint/tuner"
)

// A journal stores each launch as it ends, and answers from what an earlier run
// of the same sweep stored before it launches anything.
type journal struct {
	machine tuner.Machine
	keep    func(store.Launch) error
	// recorded launches have not yet been asked for again.
	recorded []store.Launch
	// mark is how far the time has been charged to launches, and running how many are under way.
	mark    time.Time
	running int
	// turn guards those, and keep.
	turn sync.Mutex
}

// NewJournal returns a machine that replays recorded launches and keeps new ones.
// Failures at the very end are not replayed: what stopped the sweep, such as the
// loss of a node, may have caused them.
func NewJournal(machine tuner.Machine, recorded []store.Launch, keep func(store.Launch) error, began time.Time) tuner.Machine {
	for len(recorded) > 0 && recorded[len(recorded)-1].Failure != "" {
		recorded = recorded[:len(recorded)-1]
	}
	return &journal{machine: machine, keep: keep, recorded: recorded, mark: began}
}

func (j *journal) Launch(ctx context.Context, request tuner.Request) (bench.Launch, error) {
	question := request
	question.StopAfter, question.Trials = 0, slices.Clone(request.Trials)
	for i := range question.Trials {
		question.Trials[i].Slice, question.Trials[i].Limit, question.Trials[i].NearLimit = 0, 0, 0
	}
	key := digest.Of(question)
	j.turn.Lock()
	defer j.turn.Unlock()
	if i := slices.IndexFunc(j.recorded, func(l store.Launch) bool { return l.Request == key }); i >= 0 {
		replayed := j.recorded[i].Launch
		j.recorded = slices.Delete(j.recorded, i, i+1)
		for k := range replayed.Samples {
			replayed.Samples[k].Trial = request.Trials[k]
		}
		return replayed, nil
	}

	// The budget covers everything, so a launch also pays for any idle time before it.
	from := time.Now()
	if j.running++; j.running == 1 {
		from = j.mark
	}
	j.turn.Unlock()
	result, err := j.machine.Launch(ctx, request)
	j.turn.Lock()
	if j.running--; err != nil {
		return bench.Launch{}, err
	}
	j.mark = time.Now()
	result.Duration = j.mark.Sub(from)
	record := store.Launch{Launch: result, Phase: string(request.Phase), Layout: request.Layout, Choices: request.Choices}
	// A launch that never started is tried afresh when its cause has been mended.
	if len(result.Ranks) > 0 || !request.Choices.IsEmpty() {
		record.Request = key
	}
	if result.Failure == "" && request.Phase != tuner.Reach {
		record.Messages = ""
	}
	return result, j.keep(record)
}
