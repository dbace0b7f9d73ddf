package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"switchpoint/bench"
	"switchpoint/internal/sys/digest"
)

// splitRanks parts what launches have in common from the free memory, which differs
// each time. That is given as steps from rank to rank, which are small within a host.
func splitRanks(ranks []bench.Rank) (placed []bench.Rank, memory []int64) {
	placed = slices.Clone(ranks)
	var before int64
	for i, rank := range ranks {
		memory = append(memory, rank.MemoryBytes-before)
		before, placed[i].MemoryBytes = rank.MemoryBytes, 0
	}
	return placed, memory
}

func joinRanks(placed []bench.Rank, memory []int64) ([]bench.Rank, error) {
	if len(placed) != len(memory) {
		return nil, errors.New("a launch's placement is missing: try again if it was being pruned, or restore a backup")
	}
	ranks := slices.Clone(placed)
	var free int64
	for i, step := range memory {
		free += step
		ranks[i].MemoryBytes = free
	}
	return ranks, nil
}

// addPlacement keeps a placement unless the sweep has it, and returns its digest.
func addPlacement(ctx context.Context, tx *sql.Tx, sweep string, placed []bench.Rank) (string, error) {
	key := digest.Of(placed)
	var known bool
	err := tx.QueryRowContext(ctx, `SELECT count(*) FROM placements WHERE sweep = ? AND digest = ?`, sweep, key).Scan(&known)
	if err == nil && !known {
		_, err = tx.ExecContext(ctx, `INSERT INTO placements VALUES (?, ?, ?)`, sweep, key, gzipped(&placed))
	}
	return key, err
}

// placements returns a sweep's placements by their digests.
func (s *Store) placements(ctx context.Context, sweep string) (map[string][]bench.Rank, error) {
	type placement struct {
		digest string
		ranks  []bench.Rank
	}
	all := map[string][]bench.Rank{}
	return all, each(ctx, s, func(p placement) error { all[p.digest] = p.ranks; return nil },
		func(p *placement) []any { return []any{&p.digest, gzipped(&p.ranks)} },
		`SELECT digest, ranks_json_gz FROM placements WHERE sweep = ?`, sweep)
}

// A gzippedDocument is a value kept in a column as compressed JSON. NULL leaves it as it is.
type gzippedDocument[T any] struct{ value *T }

func gzipped[T any](value *T) gzippedDocument[T] { return gzippedDocument[T]{value} }

func (d gzippedDocument[T]) Value() (driver.Value, error) {
	var blob bytes.Buffer
	writer := gzip.NewWriter(&blob)
	err := errors.Join(json.NewEncoder(writer).Encode(d.value), writer.Close())
	return blob.Bytes(), err
}

func (d gzippedDocument[T]) Scan(column any) error {
	blob, isSet := column.([]byte)
	if !isSet {
		return nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(blob))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, d.value)
}
