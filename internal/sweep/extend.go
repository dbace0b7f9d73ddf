package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"switchpoint/internal/site/config"
	"switchpoint/internal/sys/usage"
	"switchpoint/store"
)

// ExtendLast has the job go on from the partition's last finished sweep: on its hosts,
// collectives and sizes, but for those whose flags were given.
func (j *Job) ExtendLast(ctx context.Context, given func(flag string) bool) error {
	last, err := j.Home.History(ctx, store.Filter{Partition: j.Partition(), Origin: store.OnlyMeasured, Complete: true, Limit: 1})
	if err != nil {
		return err
	} else if len(last) == 0 {
		return usage.Mark(errors.New("there is no finished sweep to extend: run 'switchpoint sweep' without --extend"))
	}
	history, err := j.Home.Open(ctx)
	if err != nil {
		return err
	}
	defer history.Close()
	setup, err := setupOf(ctx, history, last[0].ID)
	if err != nil {
		return err
	}
	c, scope := &j.Config, setup.Plan.Scope
	if j.Extend = true; !given("collectives") {
		c.Collectives = scope.Collectives
	}
	if !given("sizes") {
		c.Sizes.Min, c.Sizes.Max = scope.MinBytes, scope.MaxBytes
	}
	if !given("hostfile") && setup.Hostfile != "" {
		c.Hostfile = config.Path(setup.Hostfile)
	}
	return nil
}

func setupOf(ctx context.Context, history *store.Store, id string) (setup Setup, err error) {
	stored, err := history.Setup(ctx, id)
	if err == nil {
		err = json.Unmarshal(stored, &setup)
	}
	if err != nil {
		return setup, fmt.Errorf("cannot read what sweep %s was started with: %w", id, err)
	}
	return setup, nil
}
