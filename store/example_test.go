package store_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"switchpoint/store"
)

// Read a history. A site's is history.db in its home.
func Example() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "example-")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder)
	history, err := store.Open(ctx, filepath.Join(folder, "history.db"))
	if err != nil {
		log.Panic(err)
	}
	defer history.Close()
	library := store.Description{Identity: store.Identity{ID: "example-1.0"}}
	if err := history.Begin(ctx, store.NewSweep("batch", store.Running), library, nil, []byte("{}")); err != nil {
		log.Panic(err)
	}

	sweeps, err := history.Sweeps(ctx, store.Filter{Partition: "batch", Limit: 10})
	if err != nil {
		log.Panic(err)
	}
	for _, sweep := range sweeps {
		fmt.Println(sweep.Partition, sweep.Library, sweep.Status)
	}
	// Output: batch example-1.0 running
}
