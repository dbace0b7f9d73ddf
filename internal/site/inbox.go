package site

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"switchpoint/internal/sys/jsonfile"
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
	return jsonfile.Write(filepath.Join(h.inbox(), c.ID+comparisonSuffix), c)
}

// PostProfile leaves a profile in the inbox.
func (h Home) PostProfile(p profile.Profile) error {
	return errors.Join(jsonfile.Write(filepath.Join(h.inbox(), p.ID+profileSuffix), p), h.keepTraffic(p))
}

// PostSurvey leaves a survey of a node in the inbox.
func (h Home) PostSurvey(s node.Survey) error {
	return jsonfile.Write(filepath.Join(h.inbox(), s.ID+surveySuffix), s)
}

// HasMail reports whether anything waits in the inbox.
func (h Home) HasMail() bool {
	entries, _ := os.ReadDir(h.inbox())
	return len(entries) > 0
}

// Collect moves what is in the inbox into the history. On a full disk it stays there.
func (h Home) Collect(ctx context.Context, history *store.Store) error {
	entries, _ := os.ReadDir(h.inbox()) // there may be none
	for _, entry := range entries {
		var err error
		// Any other file is not yet whole.
		if path := filepath.Join(h.inbox(), entry.Name()); strings.HasSuffix(path, comparisonSuffix) {
			err = collect(ctx, path, func(c *tuning.Comparison) *int { return &c.Format }, tuning.ComparisonFormat, history.AddComparison)
		} else if strings.HasSuffix(path, profileSuffix) {
			err = collect(ctx, path, func(p *profile.Profile) *int { return &p.Format }, profile.Format, history.AddProfile)
		} else if strings.HasSuffix(path, surveySuffix) {
			err = collect(ctx, path, func(s *node.Survey) *int { return &s.Format }, node.Format, history.AddSurvey)
		}
		if err != nil && !errors.Is(err, store.ErrFull) {
			return err
		}
	}
	return nil
}

func collect[T any](ctx context.Context, path string, format func(*T) *int, newest int, add func(context.Context, T) error) error {
	var result T
	err := jsonfile.ReadUpTo(path, &result, format(&result), newest, "move it away")
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another process was quicker
	} else if err == nil {
		err = add(ctx, result)
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(path)
}
