// Package config reads the TOML configuration.
package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"

	"switchpoint/collectives"
)

const systemFile = "/etc/switchpoint/config.toml"

// A Config holds every setting. configs/config.toml explains them.
type Config struct {
	Home       Path   `toml:"home"`
	PublishDir Path   `toml:"publish_dir"`
	Server     string `toml:"server"`
	Partition  Name   `toml:"partition"`
	Safety     Safety `toml:"safety"`

	Listen          string    `toml:"listen"`
	TokenFile       Path      `toml:"token_file"`
	LogFormat       LogFormat `toml:"log_format"`
	KeepSamplesDays Whole     `toml:"keep_samples_days"`
	KeepTuningsDays Whole     `toml:"keep_tunings_days"`

	Settings
	// Partitions have the common settings, with their own laid over them.
	Partitions map[Name]Settings `toml:"-"`
}

// Default returns the settings that hold where nothing else is said.
func Default() Config {
	return Config{Partition: Local, Safety: Safety(collectives.Strict), Listen: "127.0.0.1:9757", LogFormat: TextLog, Settings: defaultSettings()}
}

// For returns the configuration as it applies to one partition.
func (c Config) For(partition Name) Config {
	if own, ok := c.Partitions[partition]; ok {
		c.Settings = own
	}
	c.Partition = partition
	return c
}

// Load reads the named file, or else the user's file over the system's, where
// they exist. It also returns the files that it read.
func Load(named string, getenv func(string) string) (Config, []string, error) {
	paths := []string{systemFile, filepath.Join(xdg(getenv, "XDG_CONFIG_HOME", ".config"), "config.toml")}
	if named != "" {
		paths = []string{named}
	}
	config := Default()
	var files []file
	var found []string
	for _, path := range paths {
		switch f, err := config.read(path); {
		case err == nil:
			files, found = append(files, f), append(found, path)
		case named != "" || !errors.Is(err, fs.ErrNotExist):
			return config, nil, err
		}
	}
	// Partitions come last, so that they inherit from all files.
	for _, f := range files {
		if err := config.addPartitions(f); err != nil {
			return config, nil, err
		}
	}
	return config, found, nil
}

// DefaultHome returns where state lives unless it is told otherwise.
func DefaultHome(getenv func(string) string) string {
	return xdg(getenv, "XDG_STATE_HOME", ".local/state")
}

// Cache returns where a user's copies of published files are kept.
func Cache(getenv func(string) string) string { return xdg(getenv, "XDG_CACHE_HOME", ".cache") }

func xdg(getenv func(string) string, variable, underHome string) string {
	return filepath.Join(cmp.Or(getenv(variable), filepath.Join(getenv("HOME"), underHome)), "switchpoint")
}
