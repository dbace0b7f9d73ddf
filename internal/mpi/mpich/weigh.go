package mpich

import (
	"slices"
	"strings"

	"switchpoint/collectives"
	"switchpoint/internal/mpi"
	"switchpoint/internal/mpi/ucx"
	"switchpoint/internal/tuning"
	"switchpoint/protocols"
)

// prefixes are those under which the library takes its variables.
var prefixes = []string{prefix, "MPIR_PARAM_", "MPICH_", "MVP_"}

func (l Library) Weigh(setting tuning.Variable, s mpi.Situation) mpi.Effect {
	i := slices.IndexFunc(prefixes, func(p string) bool { return strings.HasPrefix(setting.Name, p) })
	if i < 0 {
		return mpi.AllUnless(ucx.IsHarmless(setting, l.description, s))
	}
	name := strings.TrimPrefix(setting.Name, prefixes[i])
	if measured, isKnown := l.measured(name, s); isKnown && setting.Value == measured {
		return mpi.Effect{}
	}
	switch _, isTuned := mpi.Lookup(s.Tuned, spellings(name)...); {
	case isTuned:
		return mpi.Effect{All: true}
	case strings.HasSuffix(name, "_INTRA_ALGORITHM"), strings.HasSuffix(name, "_COMPOSITION"):
		return weighForced(name, setting.Value, s)
	// The rules pass the device layer by themselves, and were raced with it off.
	case strings.Contains(name, "DEVICE_COLLECTIVE"):
		return mpi.Effect{}
	// A ch4 build lists ch3's variables, and reads none.
	case strings.HasPrefix(name, "CH3_"), strings.HasPrefix(name, "NEMESIS_"):
		return mpi.Effect{}
	case strings.Contains(name, "_SHM_POSIX_"), strings.Contains(name, "_CMA_"):
		return mpi.AllUnless(!s.Layout.Uses(protocols.SharedMemory))
	}
	return mpi.Effect{All: true}
}

// measured returns the value that a variable had when the tuning was verified.
func (l Library) measured(name string, s mpi.Situation) (string, bool) {
	if value, isSet := s.Measured(spellings(name)...); isSet {
		return value, true
	} else if name == "NOLOCAL" {
		return "0", true
	}
	return mpi.Lookup(l.description.Parameters, name)
}

// weighForced weighs a variable such as BCAST_INTRA_ALGORITHM, IBCAST_INTRA_ALGORITHM,
// BCAST_POSIX_INTRA_ALGORITHM or BCAST_COMPOSITION.
func weighForced(name, value string, s mpi.Situation) mpi.Effect {
	name, isShared := strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(name, "_COMPOSITION"), "_INTRA_ALGORITHM"), "_POSIX")
	op, isChoice := collectives.Op(strings.ToLower(name)), value != "auto" && value != "0"
	if !isChoice {
		return mpi.Effect{}
	}
	effect := mpi.Effect{Spoiled: s.Ruled(func(a collectives.Algorithm) bool { return calls(a, op) })}
	switch {
	case isShared && value != "mpir":
		effect.Spoiled = append(effect.Spoiled, op) // the rules would take the call past it
	case !isShared:
		effect.Beaten = []collectives.Op{op} // the library asks the variable before the file
	}
	return effect
}

// calls reports whether an algorithm may run another collective.
func calls(a collectives.Algorithm, op collectives.Op) bool {
	_, isKnown := algorithms[a.Op][a.Name]
	switch a.Name {
	case "nb":
		return op == "i"+a.Op
	case "smp":
		return op != a.Op && (op == collectives.Bcast || op == collectives.Reduce && a.Op == collectives.Allreduce)
	}
	return !isKnown && op != a.Op && slices.Contains(collectives.All(), op)
}

func (l Library) Customary() []tuning.Variable {
	settings := append(ucx.Customary(), tuning.Variable{Name: prefix + "DEVICE_COLLECTIVES", Value: "none"})
	for _, op := range collectives.All() {
		settings = append(settings, variable(strings.ToUpper(string(op))+"_DEVICE_COLLECTIVE", 0))
	}
	for _, a := range l.description.Algorithms {
		settings = append(settings, tuning.Variable{Name: prefix + strings.ToUpper(string(a.Op)) + "_INTRA_ALGORITHM", Value: a.Name})
	}
	for _, name := range []string{"scattered", "pairwise_sendrecv_replace", "nb"} {
		settings = append(settings, tuning.Variable{Name: prefix + "ALLTOALLV_INTRA_ALGORITHM", Value: name})
	}
	return settings
}
