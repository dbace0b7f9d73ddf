// Package config reads the TOML configuration.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/BurntSushi/toml"

	"switchpoint/collectives"
	"switchpoint/internal/textfile"
)

const (
	systemFile   = "/etc/switchpoint/config.toml"
	maxFileBytes = 1 << 20
)

// A Config holds every setting. configs/config.toml explains them.
type Config struct {
	PublishDir Path   `toml:"publish_dir"`
	Partition  Name   `toml:"partition"`
	Mpirun     string `toml:"mpirun"`
	Mpicc      string `toml:"mpicc"`
	Safety     Safety `toml:"safety"`

	Hostfile        Path        `toml:"hostfile"`
	Ranks           Counts      `toml:"ranks"`
	PPN             Counts      `toml:"ppn"`
	Collectives     Collectives `toml:"collectives"`
	Sizes           SizeRange   `toml:"sizes"`
	Budget          Duration    `toml:"budget"`
	LaunchTimeout   Duration    `toml:"launch_timeout"`
	MaxLoss         Fraction    `toml:"max_loss"`
	MaxEager        Size        `toml:"max_eager"`
	AllowLowerEager bool        `toml:"allow_lower_eager"`
	AssumeFarCores  bool        `toml:"assume_far_cores"`
}

// Default returns the settings that hold where nothing else is said.
func Default() Config {
	return Config{
		Partition:      "local",
		Safety:         Safety(collectives.Strict),
		Collectives:    collectives.All(),
		Sizes:          SizeRange{8, 4 << 20},
		Budget:         Duration(5 * time.Minute),
		LaunchTimeout:  Duration(30 * time.Second),
		MaxLoss:        0.2,
		MaxEager:       1 << 20,
		AssumeFarCores: true,
	}
}

// Load reads the named file, or else the user's file over the system's, where
// they exist. It also returns the files that it read.
func Load(named string, getenv func(string) string) (Config, []string, error) {
	config := Default()
	if named != "" {
		return config, []string{named}, config.read(named)
	}
	var found []string
	for _, path := range []string{systemFile, filepath.Join(xdg(getenv, "XDG_CONFIG_HOME", ".config"), "config.toml")} {
		switch err := config.read(path); {
		case err == nil:
			found = append(found, path)
		case !errors.Is(err, fs.ErrNotExist):
			return config, nil, err
		}
	}
	return config, found, nil
}

// DefaultHome returns where state lives unless it is told otherwise.
func DefaultHome(getenv func(string) string) string {
	return xdg(getenv, "XDG_STATE_HOME", ".local/state")
}

func xdg(getenv func(string) string, variable, underHome string) string {
	return filepath.Join(cmp.Or(getenv(variable), filepath.Join(getenv("HOME"), underHome)), "switchpoint")
}

func (c *Config) read(path string) error {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	meta, err := toml.Decode(text, c)
	if unknown := meta.Undecoded(); err == nil && len(unknown) > 0 {
		err = locate(text, unknown[0])
	}
	if problem, ok := errors.AsType[toml.ParseError](err); ok {
		return fmt.Errorf("%s:%d: %s", path, problem.Position.Line, problem.Message)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	// A relative path means the same whichever folder a command is run from.
	for _, setting := range []struct {
		key  string
		path *Path
	}{{"publish_dir", &c.PublishDir}, {"hostfile", &c.Hostfile}} {
		if meta.IsDefined(setting.key) && *setting.path != "" && !filepath.IsAbs(string(*setting.path)) {
			*setting.path = Path(filepath.Join(filepath.Dir(path), string(*setting.path)))
		}
	}
	return nil
}

// unknownKey refuses any value. The decoder tells a key's line only in the
// error of a value that it could not decode.
type unknownKey struct{ name string }

func (k *unknownKey) UnmarshalTOML(any) error {
	return fmt.Errorf("unknown key %q: the example configuration lists all keys", k.name)
}

func locate(text string, key toml.Key) error {
	var values map[string]toml.Primitive
	meta, err := toml.Decode(text, &values)
	value := values[key[0]]
	for _, part := range key[1:] {
		err = cmp.Or(err, meta.PrimitiveDecode(value, &values))
		value = values[part]
	}
	return cmp.Or(err, meta.PrimitiveDecode(value, &unknownKey{key.String()}))
}
