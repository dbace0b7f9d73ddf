package tuner

import (
	"testing"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
)

func TestACallBeyondItsTimedSizesIsPricedByThoseThatWereTimedThere(t *testing.T) {
	timed := func(op collectives.Op, bytes int, micros float64) bench.Sample {
		return bench.Sample{Trial: bench.Trial{Op: op, Bytes: bytes}, Value: micros}
	}
	// As for a program with tiny reductions and large broadcasts.
	c := costsOf([]bench.Sample{
		timed(collectives.Allreduce, 32, 100), timed(collectives.Alltoall, 1024, 200), timed(collectives.Bcast, 512<<10, 120_000),
	}, 0)
	for _, want := range []struct {
		op    collectives.Op
		bytes int
		took  time.Duration
	}{
		{collectives.Allreduce, 512 << 10, 120 * time.Millisecond},
		{collectives.Allreduce, 1 << 20, 240 * time.Millisecond},
		{collectives.Reduce, 512 << 10, 120 * time.Millisecond},
		{collectives.Allreduce, 64, 100 * time.Microsecond},
		// A block for every rank may take far longer than one buffer does.
		{collectives.Alltoall, 1 << 20, 1024 * 200 * time.Microsecond},
		{collectives.Bcast, 1 << 20, 240 * time.Millisecond},
	} {
		if got := c.call(want.op, want.bytes); got != want.took {
			t.Errorf("%s of %d bytes takes %s, want %s", want.op, want.bytes, got, want.took)
		}
	}
}
