package site

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"switchpoint/internal/tuning"
	"switchpoint/internal/tuning/node"
	"switchpoint/internal/tuning/profile"
	"switchpoint/store"
)

// The inbox holds results until a host that may write the history reads them.
// Those are often made inside jobs, which never open it.
func (h Home) inbox() string { return filepath.Join(string(h), "inbox") }

const comparisonSuffix, profileSuffix, surveySuffix = ".comparison.json", ".profile.json", ".survey.json"

// PostComparison leaves a comparison in the inbox.
func (h Home) PostComparison(c tuning.Comparison) error {
	return Write(filepath.Join(h.inbox(), c.ID+comparisonSuffix), c)
}

// PostProfile leaves a profile in the inbox.
func (h Home) PostProfile(p profile.Profile) error {
	return errors.Join(Write(filepath.Join(h.inbox(), p.ID+profileSuffix), p), h.keepTraffic(p))
}

// PostSurvey leaves a survey of a node in the inbox.
func (h Home) PostSurvey(s node.Survey) error {
	return Write(filepath.Join(h.inbox(), s.ID+surveySuffix), s)
}

// Write replaces a file with a result's JSON, at once.
func Write[T any](path string, result T) error {
	folder := filepath.Dir(path)
	text, err := json.Marshal(result)
	if err == nil {
		err = os.MkdirAll(folder, 0o755)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o644, renameio.WithTempDir(folder))
}

// HasMail reports whether anything waits in the inbox.
func (h Home) HasMail() bool {
	entries, _ := os.ReadDir(h.inbox())
	return len(entries) > 0
}

// Collect moves what is in the inbox into the history.
func (h Home) Collect(ctx context.Context, history *store.Store) error {
	entries, _ := os.ReadDir(h.inbox()) // there may be none
	for _, entry := range entries {
		var err error
		// Any other file is not yet whole.
		if path := filepath.Join(h.inbox(), entry.Name()); strings.HasSuffix(path, comparisonSuffix) {
			err = collect(ctx, path, func(c tuning.Comparison) bool { return c.Format > tuning.ComparisonFormat }, history.AddComparison)
		} else if strings.HasSuffix(path, profileSuffix) {
			err = collect(ctx, path, func(p profile.Profile) bool { return p.Format > profile.Format }, history.AddProfile)
		} else if strings.HasSuffix(path, surveySuffix) {
			err = collect(ctx, path, func(s node.Survey) bool { return s.Format > node.Format }, history.AddSurvey)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func collect[T any](ctx context.Context, path string, isLater func(T) bool, add func(context.Context, T) error) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another process was quicker
	}
	var result T
	if err = cmp.Or(err, json.Unmarshal(text, &result)); isLater(result) {
		err = errors.New("it is from a later version")
	}
	if err != nil {
		return fmt.Errorf("cannot read %s (%w): move it away, or upgrade Switchpoint", path, err)
	}
	if err := add(ctx, result); err != nil {
		return err
	}
	return os.RemoveAll(path)
}
