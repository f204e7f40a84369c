// Package reference stages the installed reference stack as a target, with chosen defects and habits switched on.
package reference

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

// IsName reports whether a target names the reference rather than a profile.
func IsName(target string) bool {
	return target == "reference" || strings.HasPrefix(target, "reference:")
}

// Stage makes a temporary copy of the reference that target names, and returns the path of its profile.
// The driver is auto, docker or local. Cleanup removes the copy.
func Stage(ctx context.Context, target, driver string) (profilePath string, cleanup func(), err error) {
	build := Build{Name: target, Driver: driver}
	if _, names, some := strings.Cut(target, ":"); some {
		if err := build.switchOn(strings.Split(names, ",")); err != nil {
			return "", nil, err
		}
	}
	dir, cleanup, err := rundir.Scratch()
	if err != nil {
		return "", nil, err
	}
	if profilePath, err = build.Stage(ctx, dir); err != nil {
		cleanup()
		return "", nil, err
	}
	return profilePath, cleanup, nil
}

// switchOn gives the build the installed defects that are named, and every habit for the name "habits".
func (b *Build) switchOn(names []string) (err error) {
	defects := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == AllHabits })
	if b.Defects, err = Defects(defects...); err != nil || len(defects) == len(names) {
		return err
	}
	libexec, err := tools.Libexec()
	if err != nil {
		return err
	}
	habits, err := ReadHabits(filepath.Join(libexec, "reference"))
	b.Habits = slices.Sorted(maps.Keys(habits))
	return err
}

// Defects returns the installed defects of those findings. The name "audited" stands for all of them.
func Defects(names ...string) ([]Defect, error) {
	libexec, err := tools.Libexec()
	if err != nil {
		return nil, err
	}
	all, err := ReadDefects(filepath.Join(libexec, "defects"))
	if err != nil {
		return nil, err
	}
	known := []string{"audited"}
	for _, defect := range all {
		known = append(known, defect.Finding)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%w %q: the reference has %s, and %s", ErrUnknownDefect, name, strings.Join(known, ", "), AllHabits)
		}
	}
	return slices.DeleteFunc(all, func(d Defect) bool {
		return !slices.Contains(names, "audited") && !slices.Contains(names, d.Finding)
	}), nil
}

// Stage lays the build out in dir, from the installed reference, and returns the path of its profile.
func (b Build) Stage(ctx context.Context, dir string) (string, error) {
	libexec, err := tools.Libexec()
	if err != nil {
		return "", err
	}
	keys, err := b.profileKeys(ctx)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "thothcheck.yaml")
	return path, cmp.Or(b.Copy(filepath.Join(libexec, "reference"), dir), writeProfile(path, "profile.yaml", keys))
}
