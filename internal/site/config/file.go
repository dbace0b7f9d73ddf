package config

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"switchpoint/internal/sys/textfile"
)

const maxFileBytes = 1 << 20

// A file is a configuration file whose partitions are still to be decoded.
type file struct {
	path, text string
	meta       toml.MetaData
	partitions map[string]toml.Primitive
}

// read lays a file's common settings over the configuration.
func (c *Config) read(path string) (f file, err error) {
	if f.path, err = filepath.Abs(path); err == nil {
		f.text, err = textfile.Read(path, maxFileBytes)
	}
	if err != nil {
		return f, fmt.Errorf("cannot read the configuration: %w", err)
	}
	document := struct {
		*Config
		Tables map[string]toml.Primitive `toml:"partitions"`
	}{Config: c}
	err = c.overlay(func() (err error) {
		f.meta, err = toml.Decode(f.text, &document)
		return err
	})
	if kind := f.meta.Type("partitions"); err == nil && kind != "" && kind != "Hash" {
		err = errors.New("partitions must be tables: head each like [partitions.batch]")
	}
	f.partitions = document.Tables
	f.anchor(&c.Home, &c.PublishDir, &c.TokenFile, &c.Hostfile)
	return f, f.blame(err)
}

// overlay lets decode replace the lists, where it would otherwise write into them.
func (s *Settings) overlay(decode func() error) error {
	libraries, args, submitArgs, knobs := s.Libraries, s.SbatchArgs, s.SubmitArgs, s.Knobs
	s.Libraries, s.SbatchArgs, s.SubmitArgs, s.Knobs = nil, nil, nil, nil
	if err := decode(); err != nil {
		return err
	}
	if s.Libraries == nil {
		s.Libraries = libraries
	}
	if s.SbatchArgs == nil {
		s.SbatchArgs = args
	}
	if s.SubmitArgs == nil {
		s.SubmitArgs = submitArgs
	}
	if s.Knobs == nil {
		s.Knobs = knobs
	}
	return s.check()
}

func (c *Config) addPartitions(f file) error {
	for text, table := range f.partitions {
		var name Name
		if err := name.Set(text); err != nil {
			return f.blame(err)
		}
		own := c.For(name).Settings
		if err := own.overlay(func() error { return f.meta.PrimitiveDecode(table, &own) }); err != nil {
			return f.blame(fmt.Errorf("partition %q: %w", name, err))
		}
		f.anchor(&own.Hostfile)
		if c.Partitions == nil {
			c.Partitions = map[Name]Settings{}
		}
		c.Partitions[name] = own
	}
	if unknown := f.meta.Undecoded(); len(unknown) > 0 {
		return f.blame(f.locate(unknown[0]))
	}
	return nil
}

// anchor makes relative paths mean the same whichever folder a command is run from.
func (f file) anchor(paths ...*Path) {
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(string(*path)) {
			*path = Path(filepath.Join(filepath.Dir(f.path), string(*path)))
		}
	}
}

func (f file) blame(err error) error {
	if problem, ok := errors.AsType[toml.ParseError](err); ok {
		return fmt.Errorf("%s:%d: %s", f.path, problem.Position.Line, problem.Message)
	} else if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	return nil
}

// unknownKey refuses any value. The decoder tells a key's line only in the
// error of a value that it could not decode.
type unknownKey struct{ name string }

func (k *unknownKey) UnmarshalTOML(any) error {
	return fmt.Errorf("unknown key %q: the example configuration lists all keys", k.name)
}

// locate returns the error for an unknown key, with its line.
func (f file) locate(key toml.Key) error {
	type table = map[string]toml.Primitive
	tables := []table{nil}
	meta, _ := toml.Decode(f.text, &tables[0]) // it has been decoded before
	var value toml.Primitive
	for _, part := range key {
		for _, t := range tables {
			if found, ok := t[part]; ok {
				value = found
			}
		}
		if tables = nil; meta.PrimitiveDecode(value, &tables) != nil {
			tables = []table{nil}
			_ = meta.PrimitiveDecode(value, &tables[0]) // the last part is no table
		}
	}
	return meta.PrimitiveDecode(value, &unknownKey{key.String()})
}
