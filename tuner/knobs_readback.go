package tuner

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"switchpoint/bench"
	"switchpoint/internal/sys/units"
	"switchpoint/protocols"
)

// A layer with no known eager limit is probed up to deepestBuffer. Its
// edge wanders, so only steadyShare of the default's must stay buffered.
const deepestBuffer, steadyShare = 8 << 20, 0.9

// A reader proves in the ranks that settings take effect, and that sends are still buffered under them.
type reader struct {
	target
	// defaults are the readings with nothing set, by knob.
	defaults map[string]float64
	// buffered are blocking sends that the default gets rid of without a receive.
	buffered []bench.Trial
}

// readDefaults returns those of some knobs that the library has, with the values that differ from
// its own. Those of the site are all tried now, so that their mistakes are named.
func readDefaults(ctx context.Context, t target, knobs []Knob, searches map[protocols.Transport]protocols.Search) (r reader, known []Knob, err error) {
	r = reader{target: t, defaults: map[string]float64{}}
	if len(knobs) == 0 {
		return r, nil, nil
	}
	var trials []bench.Trial
	for _, knob := range knobs {
		trials = append(trials, bench.Reading(knob.Controls...))
	}
	trials = append(trials, r.bufferProbes(knobs, searches)...)
	launch, err := t.start(ctx, Request{Phase: ReadBack, Trials: trials}, t.plan.Budget)
	if err != nil || len(launch.Samples) < len(trials) {
		t.note("Only eager limits were tuned: the library's parameters could not be read back.")
		return r, nil, err
	}
	for _, probe := range launch.Samples[len(knobs):] {
		trial := trials[slices.IndexFunc(trials, func(trial bench.Trial) bool { return trial.Peer == probe.Peer })]
		if trial.Bytes = int(probe.Value); trial.Bytes < probe.Bytes {
			trial.Bytes = int(steadyShare * probe.Value)
		}
		r.buffered = append(r.buffered, trial)
	}
	for i, knob := range knobs {
		if knob.Values = r.valuesOf(knob, launch.Samples[i]); len(knob.Values) > 0 {
			known = append(known, knob)
		}
	}
	known, err = r.withoutRejected(ctx, known)
	return r, known, err
}

func (r reader) bufferProbes(knobs []Knob, searches map[protocols.Transport]protocols.Search) (trials []bench.Trial) {
	for _, transport := range transports {
		if peers := r.peers(transport); len(peers) > 0 && slices.ContainsFunc(knobs, func(k Knob) bool { return k.Transport == "" || k.Transport == transport }) {
			bytes := searches[transport].Buffered
			if bytes == 0 && transport == protocols.SharedMemory {
				bytes = deepestBuffer
			} else if bytes == 0 {
				bytes = 256 << 10 // no more, since a slow link takes long to probe
			}
			trials = append(trials, bench.Trial{Task: bench.Blocking, Bytes: bytes, Peer: peers[0], Limit: probeLimit})
		}
	}
	return trials
}

// valuesOf returns those of a knob's values that its reading leaves worth trying.
func (r reader) valuesOf(knob Knob, reading bench.Sample) (values []string) {
	if reading.Calls == 0 || reading.Wrong {
		if knob.Site && reading.Wrong {
			r.note("The site's knob %s was left out: it differs from rank to rank by default.", knob.Name)
		} else if knob.Site {
			r.note("The site's knob %s was left out: this library has no such parameter that a rank can read back. Check its name in the configuration.", knob.Name)
		}
		return nil
	}
	r.defaults[knob.Name] = reading.Value
	for _, value := range knob.Values {
		if number, isNumber := decimal(value); !isNumber || number != reading.Value {
			values = append(values, value)
		} else if knob.Site {
			r.note("The site's knob %s has no effect at %s: that is its value by default.", knob.Name, value)
		}
	}
	return values
}

func decimal(value string) (float64, bool) {
	number, err := strconv.ParseInt(value, 10, 64)
	return float64(number), err == nil
}

// withoutRejected tries the first value of every site knob in one launch, then the second, and so on.
func (r reader) withoutRejected(ctx context.Context, knobs []Knob) (kept []Knob, _ error) {
	var batches []Settings
	for _, knob := range knobs {
		for i := 0; knob.Site && i < len(knob.Values); i++ {
			if i == len(batches) {
				batches = append(batches, nil)
			}
			batches[i] = append(batches[i], knob.At(knob.Values[i]))
		}
	}
	var rejected Settings
	for _, batch := range batches {
		more, err := culprits(ctx, r.target, batch, r.flaw)
		if rejected = append(rejected, more...); err != nil {
			return nil, err
		}
	}
	for _, knob := range knobs {
		knob.Values = slices.DeleteFunc(slices.Clone(knob.Values), func(value string) bool { return slices.Contains(rejected, knob.At(value)) })
		if len(knob.Values) > 0 {
			kept = append(kept, knob)
		}
	}
	return kept, nil
}

// sound returns those of some proposals that take effect and lower no eager limit.
func (r reader) sound(ctx context.Context, proposals []proposal) ([]proposal, error) {
	rejected, err := culprits(ctx, r.target, settingsOf(proposals).Choices().Knobs, r.flaw)
	return slices.DeleteFunc(proposals, func(p proposal) bool { return slices.Contains(rejected, p.Setting) }), err
}

// flaw says what is wrong with some knobs' settings, or returns "".
func (r reader) flaw(ctx context.Context, settings Settings) (string, error) {
	var trials []bench.Trial
	for _, setting := range settings {
		knob, _ := r.plan.knob(setting)
		trials = append(trials, bench.Reading(knob.Controls...))
	}
	if !r.plan.AllowLowerEager {
		trials = append(trials, r.buffered...)
	}
	launch, err := r.attempt(ctx, Request{Phase: ReadBack, Choices: settings.Choices(), Trials: trials}, r.plan.Budget)
	if err != nil || launch.Failure != "" {
		return fmt.Sprintf("the library rejects it, and the benchmark %s", launch.Failure), err
	}
	for i, sample := range launch.Samples {
		switch {
		case i >= len(settings) && int(sample.Value) < sample.Bytes:
			return fmt.Sprintf("a send of %s then waits for its receive, which can deadlock programs", units.Bytes(sample.Bytes)), nil
		case i >= len(settings):
		case sample.Wrong:
			return "it does not reach every rank", nil
		case sample.Calls == 0 || sample.Value == r.defaults[settings[i].Name]:
			return "the library rejects it or has it by default, and reads back no change", nil
		}
	}
	return "", nil
}

// culprits finds by halving the settings that fail a test, and notes each. A failure may be
// the site's, so one is blamed only if it fails alone, twice. The test says what went wrong, or "".
func culprits(ctx context.Context, t target, settings Settings, test func(context.Context, Settings) (string, error)) (found Settings, err error) {
	if len(settings) == 0 {
		return nil, nil
	}
	cause, err := test(ctx, settings)
	if err == nil && cause != "" && len(settings) == 1 {
		if cause, err = test(ctx, settings); err == nil && cause != "" {
			t.note("%s was left out: %s.", settings[0], cause)
			return settings, nil
		}
	}
	if err != nil || cause == "" {
		return nil, err
	}
	return culpritsAmong(ctx, t, settings, test)
}

// culpritsAmong is culprits for settings that have failed together.
func culpritsAmong(ctx context.Context, t target, settings Settings, test func(context.Context, Settings) (string, error)) (found Settings, err error) {
	for half := range slices.Chunk(settings, max((len(settings)+1)/2, 1)) {
		more, err := culprits(ctx, t, half, test)
		if found = append(found, more...); err != nil || t.left() <= 0 {
			return found, err
		}
	}
	return found, nil
}
