package tuner

import (
	"context"
	"slices"
	"time"

	"switchpoint/bench"
)

// A flood has about floodBytes, in messages of the largest eager size, or else of floodMessage.
const floodBytes, floodMessage = 4 << 20, 256 << 10

// beforeFloods returns the time by which verifying must end to leave room for measureFloods. It takes none of the least that verifying needs.
func beforeFloods(t target, settings Settings, until time.Duration) time.Duration {
	if len(settings.Without(t.given...)) == 0 {
		return until
	}
	cost := 2 * (t.costs.overhead + t.costs.call(bench.Late, floodBytes))
	return min(max(until-cost, t.spent+2*verifyLaunches*t.unit()), until)
}

// measureFloods adds to each level's verdict what its new settings cost a receiver
// that is sent messages before it asks for them. Each figure has a fresh launch.
func measureFloods(ctx context.Context, t target, levels []Level) error {
	var floods []Flood
	for i, level := range levels {
		settings := level.Settings()
		if level.Verified == nil || len(settings.Without(t.given...)) == 0 {
			continue
		}
		if i == 0 || !settings.Equal(levels[i-1].Settings()) {
			var sides [2][]bench.Sample
			for side, choices := range []Choices{{}, level.Plain()} {
				launch, err := t.start(ctx, Request{Phase: Flooding, Choices: choices, Trials: floodTrials(t, settings)}, t.spent+probeLimit)
				if sides[side] = launch.Samples; err != nil {
					return err
				}
			}
			floods = nil
			for j, tuned := range sides[1][:min(len(sides[0]), len(sides[1]))] {
				floods = append(floods, Flood{
					Transport: t.transportTo(tuned.Peer), Messages: tuned.Calls, Bytes: tuned.Bytes, DefaultMemory: int(sides[0][j].Value), TunedMemory: int(tuned.Value),
				})
			}
		}
		level.Verified.Floods = floods
	}
	return nil
}

func floodTrials(t target, settings Settings) (trials []bench.Trial) {
	for _, transport := range transports {
		peers, bytes := t.peers(transport), floodMessage
		if limit, isSet := settings.Named(transport.LimitName()); isSet {
			bytes = limit.Limit.EagerLimit - maxHeaderBytes
		}
		if len(peers) > 0 && slices.ContainsFunc(settings, func(s Setting) bool { return s.Transport == "" || s.Transport == transport }) {
			trials = append(trials, bench.Trial{Task: bench.Flood, Bytes: bytes, Peer: peers[0], Limit: probeLimit})
		}
	}
	return trials
}
