package jobenv

import (
	"slices"
	"strings"

	"switchpoint/internal/sys/environ"
	"switchpoint/internal/tuning"
)

// joined returns some variables with each item at the end of its list: another of them, or else the environment's.
func joined(env []string, variables []tuning.Variable) []tuning.Variable {
	whole := slices.DeleteFunc(slices.Clone(variables), func(v tuning.Variable) bool { return v.Separator != "" })
	for _, item := range variables {
		if item.Separator == "" {
			continue
		}
		i := slices.IndexFunc(whole, func(v tuning.Variable) bool { return v.Name == item.Name })
		if i < 0 {
			i, whole = len(whole), append(whole, tuning.Variable{Name: item.Name, Value: environ.Get(env, item.Name)})
		}
		if whole[i].Value != "" {
			whole[i].Value += item.Separator
		}
		whole[i].Value += item.Value
	}
	return whole
}

func isLoaders(name string) bool { return name == "LD_PRELOAD" || name == "LD_LIBRARY_PATH" }

// Ours returns an applied variable's value, less what the user had in a list of the loader's.
func Ours(applied tuning.Variable) string {
	if isLoaders(applied.Name) {
		return applied.Value[strings.LastIndex(applied.Value, ":")+1:]
	}
	return applied.Value
}

// withoutLastItem takes our item out of a list of the loader's that the user has added to since.
func withoutLastItem(env []string, name, applied string) []string {
	now, isSet := environ.Lookup(env, name)
	if !isSet || !isLoaders(name) {
		return env
	}
	ours := Ours(tuning.Variable{Name: name, Value: applied})
	return environ.Set(env, name, strings.Trim(strings.Replace(":"+now+":", ":"+ours+":", ":", 1), ":"))
}
