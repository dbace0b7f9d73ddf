package state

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
	"switchpoint/store"
)

// The inbox holds results until a host that may write the history reads them.
// Those are often made inside jobs, which never open it.
func (h Home) inbox() string { return filepath.Join(string(h), "inbox") }

const comparisonSuffix = ".comparison.json"

// Post leaves a comparison in the inbox.
func (h Home) Post(c tuning.Comparison) error {
	text, err := json.Marshal(c)
	if err == nil {
		err = os.MkdirAll(h.inbox(), 0o755)
	}
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(h.inbox(), c.ID+comparisonSuffix), text, 0o644, renameio.WithTempDir(h.inbox()))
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
		path := filepath.Join(h.inbox(), entry.Name())
		text, err := os.ReadFile(path)
		if !strings.HasSuffix(path, comparisonSuffix) || errors.Is(err, fs.ErrNotExist) {
			continue // not yet whole, or another process was quicker
		}
		var c tuning.Comparison
		if err = cmp.Or(err, json.Unmarshal(text, &c)); err == nil && c.Format > tuning.ComparisonFormat {
			err = errors.New("it is from a later version")
		}
		if err != nil {
			return fmt.Errorf("cannot read %s (%w): move it away, or upgrade Switchpoint", path, err)
		}
		if err := history.AddComparison(ctx, c); err != nil {
			return err
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
