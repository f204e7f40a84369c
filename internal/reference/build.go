package reference

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	files "github.com/otiai10/copy"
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

// Edited returns the new text of each file under source that the build edits: of the Go files, or of all the others.
func (b Build) Edited(source string, goFiles bool) (map[string]string, error) {
	var edits []Edit
	for _, defect := range b.Defects {
		edits = append(edits, defect.Edits...)
	}
	otherDialect := "second"
	if b.Second {
		otherDialect = "first"
	}
	texts := map[string]string{}
	for _, edit := range append(edits, b.Edits...) {
		if edit.Dialect == otherDialect || (filepath.Ext(edit.File) == ".go") != goFiles {
			continue
		}
		text, err := os.ReadFile(filepath.Join(source, edit.File))
		if err == nil {
			texts[edit.File], err = edit.Apply(cmp.Or(texts[edit.File], string(text)))
		}
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}

// Copy lays the build's files out in dir, from a reference at source. Edits of Go files are left to the caller.
func (b Build) Copy(source, dir string) error {
	err := copyTree(source, dir)
	if err == nil && b.Second {
		err = copyTree(filepath.Join(source, "second"), dir)
	}
	if err != nil {
		return err
	}
	texts, err := b.Edited(dir, false)
	for name, text := range texts {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	// The last of the build's profiles is left in profile.yaml.
	top := filepath.Join(dir, "profile.yaml")
	for i, keys := range b.Profiles {
		base := fmt.Sprintf("profile-%d.yaml", i)
		err = cmp.Or(err, os.Rename(top, filepath.Join(dir, base)), writeProfile(top, base, keys))
	}
	return err
}

// writeProfile writes a profile that extends base with the keys.
func writeProfile(path, base string, keys map[string]any) error {
	profile := map[string]any{"extends": base}
	maps.Copy(profile, keys)
	text, err := yaml.Marshal(profile)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

// copyTree copies files over what dir has.
func copyTree(source, dir string) error {
	return files.Copy(source, dir, files.Options{
		PermissionControl: files.AddPermission(0o200),
		OnSymlink:         func(string) files.SymlinkAction { return files.Deep },
		Skip: func(info os.FileInfo, _, to string) (bool, error) {
			return to == filepath.Join(dir, "second") || info.Name() == "node_modules", nil
		},
	})
}
