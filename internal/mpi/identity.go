package mpi

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Identity tells one installed library from all others, by the contents of
// its launcher, its shared objects and the site's parameter files.
type Identity struct {
	// ID is the fingerprint, such as openmpi-4.1.4-1a2b3c4d.
	ID      string `json:"id"`
	Family  string `json:"family"`
	Version string `json:"version"`
	// Launcher is the launcher as it was called, and Program the file behind it.
	Launcher string `json:"launcher"`
	Program  string `json:"program"`
	// Aliases are other files that launch the same library.
	Aliases []string `json:"aliases,omitempty"`
	// LauncherVersion is set where the launcher reports another than Version.
	LauncherVersion string `json:"launcher_version,omitempty"`
	// NoLauncher says that Launcher only stands for the library, whose ranks a scheduler must start.
	NoLauncher bool   `json:"no_launcher,omitempty"`
	Parts      []Part `json:"parts"`
}

// IsLaunchedBy reports whether a launcher is the library's.
func (id Identity) IsLaunchedBy(launcher Launcher) bool {
	return launcher.Program == id.Program || slices.Contains(id.Aliases, launcher.Program)
}

// A Part is a file of a library. One that does not exist has an empty hash,
// since creating it changes the library too.
type Part struct {
	Path string `json:"path"`
	Hash string `json:"sha256"`
	// Stamp spares the hashing while a file keeps its size and time.
	Stamp string `json:"stamp"`
}

// Identify fingerprints a library that is made of a launcher and other files.
func Identify(family, version string, launcher Launcher, paths []string) (Identity, error) {
	identity := Identity{Family: family, Version: version, Launcher: launcher.Path, Program: launcher.Program}
	sum := sha256.New()
	fmt.Fprintln(sum, launcher.Program)
	for _, path := range append([]string{launcher.Program}, paths...) {
		found := inForce(path)
		hash, err := hashFile(found)
		if err != nil {
			return Identity{}, fmt.Errorf("cannot fingerprint the library: %w", err)
		}
		identity.Parts = append(identity.Parts, Part{path, hash, stamp(found)})
		fmt.Fprintln(sum, filepath.Base(path), hash)
	}
	identity.ID = fmt.Sprintf("%s-%s-%x", family, version, sum.Sum(nil)[:4])
	return identity, nil
}

// Changed returns a file that no longer is what it was, or "" if the library
// is still the same.
func (id Identity) Changed() string {
	for _, part := range id.Parts {
		found := inForce(part.Path)
		now := stamp(found)
		if now == part.Stamp {
			continue
		}
		if size, _, _ := strings.Cut(now, "@"); !strings.HasPrefix(part.Stamp, size+"@") {
			return found
		}
		if hash, err := hashFile(found); err != nil || hash != part.Hash {
			return found
		}
	}
	return ""
}

// ChangedHere is Changed on a host that may not have the library at all, as when
// only the compute nodes do. Such a host knows of no change.
func (id Identity) ChangedHere() string {
	if stamp(id.Launcher) == "" {
		return ""
	}
	return id.Changed()
}

// Stamps returns the sizes and times of the library's files as this host has
// them, which need not be the host that identified it.
func (id Identity) Stamps() []string {
	stamps := []string{stamp(id.Launcher)}
	for _, part := range id.Parts {
		stamps = append(stamps, stamp(part.Path))
	}
	return stamps
}

// Paths returns those of the library's files.
func (id Identity) Paths() (paths []string) {
	for _, part := range id.Parts {
		paths = append(paths, part.Path)
	}
	return paths
}

// Has reports whether a file has the content of one of the library's parts.
func (id Identity) Has(path string) bool {
	hash, err := hashFile(path)
	return err == nil && slices.ContainsFunc(id.Parts, func(part Part) bool { return part.Hash == hash })
}

// inForce returns the file that stands for path. Modules swap UCX or libfabric
// under an unchanged MPI by putting another one on LD_LIBRARY_PATH.
func inForce(path string) string {
	if name := filepath.Base(path); strings.Contains(name, ".so.") {
		for _, folder := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
			if shadow := filepath.Join(folder, name); stamp(shadow) != "" {
				return shadow
			}
		}
	}
	return path
}

func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}
