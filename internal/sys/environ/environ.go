// Package environ reads and edits lists of NAME=value. Edits return a new list.
package environ

import (
	"slices"
	"strings"
)

// Lookup returns a variable's last value, and whether it has one.
func Lookup(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable's value, or "".
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}

// Unset returns env without a variable.
func Unset(env []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// Set returns env with a variable set.
func Set(env []string, name, value string) []string { return append(Unset(env, name), name+"="+value) }

// Before returns a search path's value with an entry in front. It adds no empty entry, which would mean the current folder.
func Before(env []string, name, first string) string {
	return strings.TrimSuffix(first+":"+Get(env, name), ":")
}
