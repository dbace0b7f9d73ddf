package store

import (
	"switchpoint/internal/mpi"
	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/node"
	"switchpoint/internal/tuning/profile"
)

// What sweeps and comparisons leave. Package tuner names the parts of their results.
type (
	Tuning      = tuning.Tuning
	Cost        = tuning.Cost
	Hold        = tuning.Hold
	File        = tuning.File
	Group       = tuning.Group
	Variable    = tuning.Variable
	Measurement = tuning.Measurement
	Comparison  = tuning.Comparison
	Side        = tuning.Side
)

// A library, and what is published for it.
type (
	Description = mpi.Description
	Identity    = mpi.Identity
	Part        = mpi.Part
	Launcher    = mpi.Launcher
	Algorithm   = mpi.Algorithm
	Index       = mpi.Index
	Entry       = mpi.Entry
	Served      = mpi.Served
	Portion     = mpi.Portion
	Sized       = mpi.Sized
	Match       = mpi.Match
	Extent      = tuning.Extent
)

// A profile of an application.
type (
	Profile      = profile.Profile
	Run          = profile.Run
	Setting      = profile.Setting
	Parameter    = profile.Parameter
	Call         = profile.Call
	Communicator = profile.Communicator
	Amount       = profile.Amount
	SizeBucket   = profile.SizeBucket
	TimeBucket   = profile.TimeBucket
	Flow         = profile.Flow
	Function     = profile.Function
	OpenMP       = profile.OpenMP
	Region       = profile.Region
	Team         = profile.Team
	Domain       = profile.Domain
	Finding      = profile.Finding
)

// A survey of a node.
type (
	Survey     = node.Survey
	Processor  = node.Processor
	Access     = node.Access
	Construct  = node.Construct
	Path       = node.Path
	WorkingSet = node.WorkingSet
	Pattern    = node.Pattern
)
