// Package units reads and writes message sizes, times and other quantities.
package units

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// MaxBytes is the largest message size. MPI counts are C ints, and libraries
// multiply them.
const MaxBytes = 1 << 30

// ParseBytes reads a size such as 4096, 24kB or 1MiB.
func ParseBytes(text string) (int, error) {
	bytes, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || strings.Contains(text, ",") {
		return 0, fmt.Errorf("bad size %q: write it like 4096, 24kB or 1MiB", text)
	}
	if bytes > MaxBytes {
		return 0, fmt.Errorf("size %q is too large: the limit is %s", text, Bytes(MaxBytes))
	}
	return int(bytes), nil
}

// Exact writes a size so that ParseBytes reads the same size back.
func Exact(bytes int) string {
	switch {
	case bytes > 0 && bytes%(1<<20) == 0:
		return fmt.Sprintf("%dMiB", bytes>>20)
	case bytes > 0 && bytes%(1<<10) == 0:
		return fmt.Sprintf("%dKiB", bytes>>10)
	}
	return fmt.Sprint(bytes)
}

// Bytes writes a size for people, rounded.
func Bytes(bytes int) string {
	return strings.Replace(humanize.IBytes(uint64(bytes)), ".0 ", " ", 1)
}

// Precise writes a size for people, in bytes unless it is round.
func Precise(bytes int) string {
	if isRound(bytes) {
		return Bytes(bytes)
	}
	return humanize.Comma(int64(bytes)) + " B"
}

func isRound(bytes int) bool {
	read, _ := humanize.ParseBytes(Bytes(bytes)) // it reads what it wrote
	return int(read) == bytes
}

// Range writes a range of sizes, or a dash for the barrier's. Nothing is rounded, so that ranges which meet do not seem to overlap.
func Range(from, to int) string {
	switch {
	case to == 0:
		return "-"
	case to == from:
		return Precise(to)
	case to >= 1<<10-1 && isRound(to+1):
		return Precise(from) + " to under " + Bytes(to+1)
	}
	return Precise(from) + " to " + Precise(to)
}

// Number writes a quantity to some significant digits, and a larger one whole,
// where %g would turn to an exponent.
func Number(value float64, digits int) string {
	if math.Round(value) >= math.Pow10(digits) {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.*g", digits, value)
}

// Micros writes a time for people, or a dash for one that is not known.
func Micros(micros float64) string {
	switch {
	case micros == 0:
		return "-"
	case micros >= 999_500:
		return Number(micros/1e6, 3) + " s"
	case micros >= 999.5:
		return fmt.Sprintf("%.3g ms", micros/1e3)
	}
	return fmt.Sprintf("%.3g us", micros)
}

// Seconds is Micros for a time in seconds.
func Seconds(seconds float64) string { return Micros(1e6 * seconds) }
