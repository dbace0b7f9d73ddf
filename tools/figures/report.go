package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"switchpoint/internal/fit/stats"
	"switchpoint/internal/site"
	"switchpoint/internal/tuning"
)

func reportSize(ctx context.Context, b bed) error {
	fmt.Println("HTML reports of imports")
	for _, path := range dataFiles("clusters/*.csv") {
		if _, err := b.exec(ctx, program, "import", path); err != nil {
			return err
		} else if err := b.timeReport(ctx, filepath.Base(path), 2); err != nil {
			return err
		}
	}
	return nil
}

// reportOfAYear copies one real result to 100 layouts, four in each of 365 nights.
func reportOfAYear(ctx context.Context, b bed) error {
	const layouts, perNight, nights = 100, 4, 365
	fmt.Printf("The HTML report of %d layouts and %d nights, copied from one real sweep\n", layouts, nights)
	return b.onHosts(ctx, 4, func(b bed, hostfile string) error {
		swept, err := decoded[tuning.Tuning](ctx, b, "sweep", "--hostfile", hostfile, "--ranks", "4", "--ppn", "1", "--sizes", "8:512KiB", "--budget", "3m")
		if err != nil {
			return err
		}
		home := site.Home(filepath.Join(b.folder, "home"))
		history, err := home.Open(ctx)
		if err != nil {
			return err
		}
		defer history.Close()
		a := &archive{Publisher: site.Publisher{History: history, Home: home, Published: home.Published()}, real: swept}
		for night := range nights {
			a.real.Results, a.date = nil, time.Now().AddDate(0, 0, night+1-nights)
			for i := range perNight {
				result := swept.Results[0]
				result.Ranks, result.Merges = 4+(night*perNight+i)%layouts, nil
				a.real.Results = append(a.real.Results, result)
			}
			if err := a.night(ctx, 0); err != nil {
				return err
			}
		}
		return b.timeReport(ctx, "the report", 1)
	})
}

func (b bed) timeReport(ctx context.Context, name string, mostSeconds float64) error {
	var seconds []float64
	var bytes int
	for range 5 {
		run, err := b.exec(ctx, program, "report", "--format", "html", "--safety", "fast")
		if err != nil {
			return err
		}
		seconds, bytes = append(seconds, run.took.Seconds()), len(run.output)
	}
	figure(name+", seconds", stats.Median(seconds), "<=", mostSeconds)
	figure(name+", MB", float64(bytes)/1e6, "<=", 3)
	return nil
}
