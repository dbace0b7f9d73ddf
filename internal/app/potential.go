package app

import (
	"slices"

	"switchpoint/collectives"
	"switchpoint/internal/fit/p2p"
	"switchpoint/internal/mpi/libraries"
	"switchpoint/internal/tuning/profile"
)

// A Potential is the most that settings could gain for a profiled run. Shares are of its time.
type Potential struct {
	InMPI float64 `json:"in_mpi"`
	// Waiting is the part of that in which ranks waited for one that computes longer. No setting
	// shortens it. It is nil for a profile that does not tell the ranks apart.
	Waiting *float64 `json:"waiting"`
	// OnLinks is what the busiest node's point-to-point bytes need on the partition's links, or 0 if that is not known.
	OnLinks float64 `json:"on_links"`
	Reach   []Reach `json:"reach"`
	// MostGain is the speed-up that nothing can pass.
	MostGain float64 `json:"most_gain"`
}

// A Reach is the calls that some kinds of setting can change.
type Reach struct {
	Calls    string  `json:"calls"`
	Settings string  `json:"settings"`
	Share    float64 `json:"share"`
	// MostGain is the speed-up if those calls took no time but their waiting.
	MostGain float64 `json:"most_gain"`
}

// The rows of a Potential's Reach.
const (
	ruledAtStrict = iota
	ruledAtFast
	onSubcommunicators
	otherCollectives
	pointToPoint
)

// PotentialOf bounds what a profile can gain on a network.
func PotentialOf(p profile.Profile, network p2p.Wire) Potential {
	potential := Potential{InMPI: p.InMPI() / p.Seconds, Reach: reachOf(p)}
	// The rank that is least in MPI computes for the rest of the run, whatever is set.
	open := potential.InMPI
	if p.LeastInMPI != nil {
		open = min(*p.LeastInMPI/p.Seconds, open)
		potential.Waiting = new(potential.InMPI - open)
	}
	if network.Basis == p2p.Fitted && network.BandwidthDoubt == "" {
		potential.OnLinks = min(float64(p.BusiestLinkBytes)*network.Line().Beta/1e6/p.Seconds, 1)
	}
	const leastLeft = 0.01 // threads that are in MPI together can add up to more than the run
	potential.MostGain = 1 / max(1-open, potential.OnLinks, leastLeft)
	for i, r := range potential.Reach {
		potential.Reach[i].MostGain = min(1/max(1-r.Share*open/potential.InMPI, leastLeft), potential.MostGain)
	}
	return potential
}

func reachOf(p profile.Profile) []Reach {
	rows := []Reach{
		ruledAtStrict:      {Calls: "collectives on all ranks", Settings: "knobs, and rules"},
		ruledAtFast:        {Calls: "collectives on all ranks", Settings: "knobs, and rules only at fast"},
		onSubcommunicators: {Calls: "collectives on sub-communicators", Settings: "knobs, and rules measured on that many ranks"},
		otherCollectives:   {Calls: "other collectives", Settings: "knobs"},
		pointToPoint:       {Calls: "point-to-point", Settings: "knobs"},
	}
	library, unknown := libraries.OfFamily(p.Family)
	for name, call := range p.Calls {
		kind, _ := profile.PatternOf(name)
		op, hasRules := collectiveOf(name)
		for _, on := range call.Communicators {
			row := ruledAtStrict
			switch {
			case kind == profile.PointToPoint:
				row = pointToPoint
			case !hasRules:
				row = otherCollectives
			case on.Ranks < p.Ranks:
				row = onSubcommunicators
			case unknown != nil || library.Safest(op) == collectives.Fast:
				row = ruledAtFast
			}
			rows[row].Share += on.Seconds / float64(p.Ranks) / p.Seconds
		}
	}
	return slices.DeleteFunc(rows, func(r Reach) bool { return r.Share == 0 })
}
