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

// withoutLastItem takes our item out of a list of the loader's that the user has added to since.
func withoutLastItem(env []string, name, applied string) []string {
	now, isSet := environ.Lookup(env, name)
	if !isSet || name != "LD_PRELOAD" && name != "LD_LIBRARY_PATH" {
		return env
	}
	ours := applied[strings.LastIndex(applied, ":")+1:]
	return environ.Set(env, name, strings.Trim(strings.Replace(":"+now+":", ":"+ours+":", ":", 1), ":"))
}
