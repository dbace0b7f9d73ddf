package tuner

import (
	"switchpoint/internal/fit/model"
	"switchpoint/internal/fit/stats"
	"switchpoint/internal/tuning"
)

// The data of plans and results. docs/files.md describes their JSON.
type (
	Layout       = tuning.Layout
	Demand       = tuning.Demand
	Scope        = tuning.Scope
	Cap          = tuning.Cap
	Choices      = tuning.Choices
	Result       = tuning.Result
	Merge        = tuning.Merge
	Block        = tuning.Block
	Level        = tuning.Level
	Standing     = tuning.Standing
	Failure      = tuning.Failure
	Path         = tuning.Path
	Curve        = tuning.Curve
	Point        = tuning.Point
	Verdict      = tuning.Verdict
	CellGain     = tuning.CellGain
	DistanceGain = tuning.DistanceGain
	Gain         = stats.Gain
	Finding      = tuning.Finding
	Outcome      = tuning.Outcome
	Depth        = tuning.Depth
	Pace         = tuning.Pace
	State        = tuning.State
	Basis        = tuning.Basis
	Answer       = tuning.Answer
	Affinity     = tuning.Affinity
	Mapping      = tuning.Mapping
	Binding      = tuning.Binding
	Knob         = tuning.Knob
	Setting      = tuning.Setting
	Settings     = tuning.Settings
	Effect       = tuning.Effect
	WorkloadGain = tuning.WorkloadGain
	Flood        = tuning.Flood
)

// The fitted models of a Path.
type (
	Models       = model.Path
	ModelKind    = model.Kind
	Piecewise    = model.Piecewise
	Segment      = model.Segment
	LogP         = model.LogP
	LogGP        = model.LogGP
	LogGPSegment = model.LogGPSegment
	Interval     = model.Interval
	Quality      = model.Quality
)

// The standings and depths of a Result, and the outcomes of a Finding.
const (
	First        = tuning.First
	Wider        = tuning.Wider
	Better       = tuning.Better
	Withdraws    = tuning.Withdraws
	NotBetter    = tuning.NotBetter
	Narrower     = tuning.Narrower
	Holds        = tuning.Holds
	Inconclusive = tuning.Inconclusive
	Searched     = tuning.Searched
	Carried      = tuning.Carried
	LimitsOnly   = tuning.LimitsOnly
	Rechecked    = tuning.Rechecked
	Faster       = tuning.Faster
	Slower       = tuning.Slower
	Unclear      = tuning.Unclear
	Failed       = tuning.Failed
)
