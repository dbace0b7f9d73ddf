package bench_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"switchpoint/bench"
	"switchpoint/collectives"
)

// Measure an allreduce on two ranks of the MPI library that is on PATH.
func Example() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "example-")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder)

	program, err := bench.Build(ctx, bench.Compiler{Path: "mpicc", Env: os.Environ()}, folder)
	if err != nil {
		log.Panic(err)
	}
	launch, err := bench.Run(ctx, bench.Job{
		Command: []string{"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", program}, Ranks: 2,
		Env: os.Environ(), Folder: folder, StartLimit: time.Minute, StopAfter: time.Minute,
		Trials: []bench.Trial{{Task: bench.Time, Op: collectives.Allreduce, Bytes: 1024, Slice: 10 * time.Millisecond, Limit: time.Minute}},
	})
	if err != nil {
		log.Panic(err)
	}
	for _, sample := range launch.Samples {
		fmt.Println(sample.Op, "wrong:", sample.Wrong, "timed:", sample.Value > 0)
	}
	// Output: allreduce wrong: false timed: true
}
