package sweep

import (
	"context"
	"slices"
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
	// mark is how far the time has been charged to launches.
	mark time.Time
}

// NewJournal returns a machine that replays recorded launches and keeps new ones.
// Failures at the very end are not replayed: what stopped the sweep, such as the
// loss of a node, may have caused them.
func NewJournal(machine tuner.Machine, recorded []store.Launch, keep func(store.Launch) error, began time.Time) tuner.Machine {
	for len(recorded) > 0 && recorded[len(recorded)-1].Failure != "" {
		recorded = recorded[:len(recorded)-1]
	}
	return &journal{machine, keep, recorded, began}
}

func (j *journal) Launch(ctx context.Context, request tuner.Request) (bench.Launch, error) {
	question := request
	question.StopAfter, question.Trials = 0, slices.Clone(request.Trials)
	for i := range question.Trials {
		question.Trials[i].Slice, question.Trials[i].Limit, question.Trials[i].NearLimit = 0, 0, 0
	}
	key := digest.Of(question)
	if i := slices.IndexFunc(j.recorded, func(l store.Launch) bool { return l.Request == key }); i >= 0 {
		replayed := j.recorded[i].Launch
		j.recorded = slices.Delete(j.recorded, i, i+1)
		for k := range replayed.Samples {
			replayed.Samples[k].Trial = request.Trials[k]
		}
		return replayed, nil
	}

	result, err := j.machine.Launch(ctx, request)
	if err != nil {
		return bench.Launch{}, err
	}
	// The budget covers everything, so a launch also pays for the time before it.
	now := time.Now()
	result.Duration, j.mark = now.Sub(j.mark), now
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
