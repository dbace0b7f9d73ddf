// Package digest names values by their content.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Of returns a short name that is the same for values with the same JSON.
func Of[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // only plain data is named
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}
