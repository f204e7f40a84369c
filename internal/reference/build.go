package reference

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Build is a variant of the reference.
type Build struct {
	// Name is the target's name in reports.
	Name string
	// Second selects the second dialect.
	Second  bool
	Defects []Defect
	// Habits are the names of the harmless behaviours that are switched on.
	Habits []string
	// Edits are made after those of the defects.
	Edits []Edit
	// Profiles each extend the profile before them, starting from the reference's.
	Profiles []map[string]any
	// Driver is auto, docker or local.
	Driver string
}

// AllEdits returns the edits that the build needs, in order.
func (b Build) AllEdits() []Edit {
	var edits []Edit
	for _, defect := range b.Defects {
		edits = append(edits, defect.Edits...)
	}
	other := "second"
	if b.Second {
		other = "first"
	}
	return slices.DeleteFunc(append(edits, b.Edits...), func(e Edit) bool { return e.Dialect == other })
}

// Copy lays the build's files out in dir, from a reference at source. Edits of Go files are left to the caller.
func (b Build) Copy(source, dir string) error {
	if err := copyTree(source, dir); err != nil {
		return err
	}
	if b.Second {
		if err := copyTree(filepath.Join(source, "second"), dir); err != nil {
			return err
		}
	}
	for _, edit := range b.AllEdits() {
		if filepath.Ext(edit.File) == ".go" {
			continue
		}
		path := filepath.Join(dir, edit.File)
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		edited, err := edit.Apply(string(text))
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(edited), 0o644); err != nil {
			return err
		}
	}
	return b.extendProfile(dir)
}

// extendProfile leaves the last of the build's profiles in profile.yaml.
func (b Build) extendProfile(dir string) error {
	path := filepath.Join(dir, "profile.yaml")
	for i, keys := range b.Profiles {
		base := fmt.Sprintf("profile-%d.yaml", i)
		profile := map[string]any{"extends": base}
		maps.Copy(profile, keys)
		text, err := yaml.Marshal(profile)
		if err != nil {
			return err
		}
		if err := os.Rename(path, filepath.Join(dir, base)); err != nil {
			return err
		}
		if err := os.WriteFile(path, text, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// writeProfile extends the reference's profile with the build's switches and what this machine needs.
func (b Build) writeProfile(dir string, m machine) (string, error) {
	env := map[string]any{}
	stack := map[string]any{"env": env}
	profile := map[string]any{"extends": "profile.yaml", "name": b.Name, "stack": stack}
	var switches []string
	for _, defect := range b.Defects {
		if defect.Switch {
			switches = append(switches, defect.Finding)
		}
	}
	if switches != nil {
		env["REFERENCE_DEFECTS"] = strings.Join(switches, ",")
	}
	if len(b.Habits) > 0 {
		env["REFERENCE_HABITS"] = strings.Join(b.Habits, ",")
	}
	if m.path != "" {
		env["PATH"] = m.path
	}
	if m.nodeImage != "" {
		stack["build_args"] = map[string]string{"NODE_IMAGE": m.nodeImage}
	}
	if os.Getenv("REFERENCE_REAL_TIMEOUTS") == "1" {
		// Null removes a shortened limit, which leaves the audit's: the default on both sides.
		for _, variable := range []string{"THT_PING_TIMEOUT", "THT_TIMEOUT", "THT_SLOW_TIMEOUT"} {
			env[variable] = nil
		}
		profile["timeouts"] = map[string]any{"ping": nil, "default": nil, "preview": nil, "search": nil}
	}
	text, err := yaml.Marshal(profile)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "thothcheck.yaml")
	return path, os.WriteFile(path, text, 0o644)
}

// copyTree copies files over what dir has.
func copyTree(source, dir string) error {
	return fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		from, to := filepath.Join(source, name), filepath.Join(dir, name)
		switch {
		case err != nil:
			return err
		case name == "second" || entry.Name() == "node_modules":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(to, 0o755)
		}
		if err := os.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return os.WriteFile(to, content, info.Mode().Perm()|0o200)
	})
}
