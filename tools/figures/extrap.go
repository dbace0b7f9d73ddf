package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"switchpoint/internal/tuning/profile"
	"switchpoint/store"
)

// extraPLaw is a constant, and a coefficient of a power and of a power of the logarithm.
var extraPLaw = regexp.MustCompile(`^(-?[\d.]+(?:e[-+]\d+)?)(?:\+?(-?[\d.]+(?:e[-+]\d+)?)(?:\*x\*\*\((-?[\d.]+)(?:/(\d+))?\))?(?:\*log2\(x\)\*\*\((-?[\d.]+)\))?)?$`)

// byExtraP returns what Extra-P predicts from the same runs' times, or NaN if it is not on the path.
func (b bed) byExtraP(ctx context.Context, g growth) (float64, error) {
	if _, err := exec.LookPath("extrap"); err != nil {
		return math.NaN(), nil //nolint:nilerr // it is optional
	}
	history, err := store.OpenToRead(ctx, filepath.Join(b.folder, "home", "history.db"))
	if err != nil {
		return 0, err
	}
	defer history.Close()
	runs, err := history.Profiles(ctx, g.name, store.Filter{})
	var input strings.Builder
	fmt.Fprintf(&input, "PARAMETER x\nPOINTS %s\nREGION run\nMETRIC time", strings.ReplaceAll(g.small, ",", " "))
	for value := range strings.SplitSeq(g.small, ",") {
		input.WriteString("\nDATA")
		for _, p := range runs {
			if fmt.Sprint(p.Setting().Value(g.parameter)) == value {
				fmt.Fprint(&input, " ", p.Seconds)
			}
		}
	}
	path := filepath.Join(b.folder, "extrap.txt")
	errWrite := os.WriteFile(path, []byte(input.String()), 0o644)
	run, errRun := b.exec(ctx, "extrap", "--options", fmt.Sprint("allow_negative_exponents=", g.parameter == profile.Ranks),
		"--text", "--measure", "median", "--disable-progress", "--print", "functions-python", path)
	match := extraPLaw.FindStringSubmatch(strings.TrimSpace(run.output))
	if err := cmp.Or(err, errWrite, errRun); err != nil || match == nil {
		return 0, cmp.Or(err, fmt.Errorf("cannot read Extra-P's law %q", run.output))
	}
	number := func(text string) float64 {
		value, _ := strconv.ParseFloat(text, 64) // a part that the law lacks is 0
		return value
	}
	x, power := number(g.larger), number(match[3])/max(number(match[4]), 1)
	return number(match[1]) + number(match[2])*math.Pow(x, power)*math.Pow(math.Log2(x), number(match[5])), nil
}
