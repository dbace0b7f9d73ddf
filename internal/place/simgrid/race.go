package simgrid

import (
	"cmp"
	"context"
	"embed"
	"slices"
	"strconv"
	"strings"
	"time"

	"switchpoint/collectives"
	"switchpoint/internal/cluster"
	"switchpoint/internal/sys/cc"
	"switchpoint/internal/sys/usage"
	"switchpoint/internal/tuning"
	"switchpoint/tuner"
)

//go:embed src
var sources embed.FS

// Advice is the simulated winner of one cell.
type Advice struct {
	tuning.Layout
	Op        collectives.Op `json:"collective"`
	Bytes     int            `json:"bytes"`
	Algorithm string         `json:"algorithm"`
	Micros    float64        `json:"time_us"`
	// DefaultMicros is that of SimGrid's imitation of the library, or 0 if that did not end.
	DefaultMicros float64 `json:"default_us"`
	// Basis is always "simulated", and Applied false.
	Basis   string `json:"basis"`
	Applied bool   `json:"applied"`
	// Unfinished algorithms passed the limits, or failed.
	Unfinished []string `json:"unfinished"`
}

// A Race simulates algorithms against each other.
type Race struct {
	Simulation
	MinBytes, MaxBytes int
	Cache              string
	layout             tuning.Layout
	candidates         []collectives.Algorithm
}

const defaultName = "default"

// Enter lists the default, and what a library offers at a safety level that SimGrid has too.
func (r *Race) Enter(library tuner.Library, ops []collectives.Op, safety collectives.Safety, denied collectives.Denials) {
	r.layout = tuning.Layout{Ranks: len(r.Slots), PPN: len(cluster.ByHost(r.Slots)[0])}
	for _, op := range ops {
		r.candidates = append(r.candidates, collectives.Algorithm{Op: op, Name: defaultName})
		for _, offer := range library.Offers(op, r.layout) {
			// SimGrid's pipelines and chains always cut messages into segments.
			segments := offer.Algorithm == "pipeline" || offer.Algorithm == "chain"
			a := collectives.Algorithm{Op: op, Name: offer.Algorithm}
			if twins[op][a.Name] != "" && segments == (offer.SegmentBytes > 0) && safety.Allows(offer.Safety) && !denied.Deny(a) && !slices.Contains(r.candidates, a) {
				r.candidates = append(r.candidates, a)
			}
		}
	}
}

// Run shares the timeout out among the algorithms. Each goes through the sizes
// from the smallest, as far as it gets.
func (r Race) Run(ctx context.Context) ([]Advice, error) {
	files, errFiles := cc.Read(sources, "src")
	_, errSimulator := findSimulator(ctx, r.Env)
	if err := cmp.Or(errFiles, errSimulator); err != nil {
		return nil, err
	}
	program, err := cc.Compiler{Path: "smpicc", Env: r.Env}.Build(ctx, r.Cache, "switchpoint-simulated", files)
	if err != nil {
		return nil, err
	}
	var advice []Advice
	deadline := time.Now().Add(r.Timeout)
	for i, a := range r.candidates {
		for _, bytes := range r.sizes(a.Op) {
			if a.Name == defaultName {
				advice = append(advice, Advice{Layout: r.layout, Op: a.Op, Bytes: bytes, Basis: "simulated", Unfinished: []string{}})
			}
		}
		// Most need far less than their share.
		r.Timeout = time.Until(deadline) * 2 / time.Duration(len(r.candidates)-i+1)
		micros, err := r.time(ctx, program, a)
		if err != nil {
			return nil, err
		}
		first := slices.IndexFunc(advice, func(cell Advice) bool { return cell.Op == a.Op })
		for k := range r.sizes(a.Op) {
			advice[first+k].enter(a.Name, micros[min(k, len(micros)):])
		}
	}
	return advice, nil
}

func (r Race) sizes(op collectives.Op) (sizes []int) {
	if !op.HasSize() {
		return []int{0}
	}
	for bytes := max(r.MinBytes, 8); bytes < r.MaxBytes; bytes *= 8 {
		sizes = append(sizes, bytes)
	}
	return append(sizes, r.MaxBytes)
}

// enter takes the first of some times, if there is one.
func (a *Advice) enter(name string, micros []float64) {
	const worthChanging = 1.05
	switch {
	case len(micros) == 0:
		a.Unfinished = append(a.Unfinished, name)
	case name == defaultName:
		a.Algorithm, a.Micros, a.DefaultMicros = name, micros[0], micros[0]
	case a.Algorithm == "" || micros[0] < a.Micros && (a.DefaultMicros == 0 || worthChanging*micros[0] < a.DefaultMicros):
		a.Algorithm, a.Micros = name, micros[0]
	}
}

// time returns the times of the sizes that an algorithm got through.
func (r Race) time(ctx context.Context, program string, a collectives.Algorithm) (micros []float64, err error) {
	var output strings.Builder
	if r.Output = &output; a.Name != defaultName {
		r.Algorithms = []collectives.Algorithm{a}
	}
	command := []string{program, string(a.Op)}
	for _, bytes := range r.sizes(a.Op) {
		command = append(command, strconv.Itoa(bytes))
	}
	_, err = r.inFolder(ctx, command, func(string) ([]string, error) {
		return []string{"smpi/simulate-computation:no", "smpi/wtime:0", "smpi/auto-shared-malloc-thresh:1048576"}, nil
	})
	if usage.Is(err) || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	for line := range strings.Lines(output.String()) {
		if value, err := strconv.ParseFloat(strings.TrimSpace(line), 64); err == nil {
			micros = append(micros, value)
		}
	}
	return micros, nil
}
