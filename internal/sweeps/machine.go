package sweeps

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"switchpoint/bench"
	"switchpoint/internal/apply"
	"switchpoint/internal/launch"
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
	"switchpoint/store"
	"switchpoint/tuner"
)

// Launch implements tuner.Machine on the site's real hosts.
func (s *Site) Launch(ctx context.Context, request tuner.Request) (bench.Launch, error) {
	block := tuning.Block{Ranks: request.Layout.Ranks, Rules: request.Choices.Rules}
	deployment := s.Library.Deploy(request.Choices.Protocols, []tuning.Block{block})
	switch request.Phase {
	case tuner.Reach:
		deployment = s.Library.Canary(block)
	case tuner.Race, tuner.Confirm:
		deployment.Groups = append(deployment.Groups, tuning.Group{Variables: s.Library.Racing()})
	}
	// A folder of its own for each content, since NFS clients cache old files.
	name, err := hash(deployment)
	if err != nil {
		return bench.Launch{}, err
	}
	folder := filepath.Join(s.Scratch, name)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return bench.Launch{}, err
	}
	for _, file := range deployment.Files {
		if err := os.WriteFile(filepath.Join(folder, file.Name), []byte(apply.Place(file, folder)), 0o644); err != nil {
			return bench.Launch{}, err
		}
	}
	job := bench.Job{Trials: request.Trials, StopAfter: request.StopAfter}
	for _, variable := range deployment.In(folder).Variables() {
		job.Env = append(job.Env, variable.String())
	}
	return s.run(ctx, mpi.Placement{Hosts: launch.Assign(s.Hosts, request.Layout), Oversubscribed: request.Layout.PPN > s.cores}, job)
}

func hash[T any](value T) (string, error) {
	text, err := json.Marshal(value)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12]), err
}

// A journal stores each launch as it ends, and answers from what an earlier run
// of the same sweep stored before it launches anything.
type journal struct {
	machine tuner.Machine
	history *store.Store
	sweep   string
	// recorded launches have not yet been asked for again.
	recorded []store.Launch
	// mark is how far the time has been charged to launches.
	mark time.Time
}

func (j *journal) Launch(ctx context.Context, request tuner.Request) (bench.Launch, error) {
	question := request
	question.StopAfter, question.Trials = 0, slices.Clone(request.Trials)
	for i := range question.Trials {
		question.Trials[i].Slice, question.Trials[i].Limit = 0, 0
	}
	key, err := hash(question)
	if err != nil {
		return bench.Launch{}, err
	}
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
	return result, j.history.AddLaunch(ctx, j.sweep, record)
}
