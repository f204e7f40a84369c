package reference

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// ErrUnknownDefect is wrapped when a target names a defect that the reference does not have.
var ErrUnknownDefect = errors.New("unknown defect")

// Edit replaces a text that occurs exactly once in a file of the reference.
type Edit struct {
	// File is relative to the top of the reference.
	File string `yaml:"file"`
	// Dialect limits the edit to "first" or "second".
	Dialect string `yaml:"dialect"`
	Find    string `yaml:"find"`
	Replace string `yaml:"replace"`
}

// Apply returns text with the edit made.
func (e Edit) Apply(text string) (string, error) {
	if n := strings.Count(text, e.Find); n != 1 {
		return "", fmt.Errorf("an edit no longer applies: %s has %q %d times, not once", e.File, e.Find, n)
	}
	return strings.Replace(text, e.Find, e.Replace, 1), nil
}

// Defect is one of the audited defects.
type Defect struct {
	// Finding is the name of the defect's file.
	Finding string `yaml:"-"`
	About   string `yaml:"about"`
	// Switch marks a defect of the Go programs, which they read from the environment.
	Switch bool   `yaml:"switch"`
	Edits  []Edit `yaml:"edits"`
	// Fails maps each check that must catch the defect to a regular expression for its message.
	Fails map[string]string `yaml:"fails"`
}

// ReadDefects reads a folder with one file for each defect, and returns them in the order of their findings.
func ReadDefects(dir string) ([]Defect, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var defects []Defect
	for _, file := range files {
		finding, ok := strings.CutSuffix(file.Name(), ".yaml")
		if !ok {
			continue
		}
		defect := Defect{Finding: finding}
		if err := ReadYAML(filepath.Join(dir, file.Name()), &defect); err != nil {
			return nil, err
		}
		defects = append(defects, defect)
	}
	return defects, nil
}

// AllHabits is the name that stands for every habit.
const AllHabits = "habits"

// ReadHabits returns what each habit of the reference in dir does, by its name.
func ReadHabits(dir string) (habits map[string]string, err error) {
	err = ReadYAML(filepath.Join(dir, "habits.yaml"), &habits)
	return habits, err
}

// ReadYAML reads a data file, and refuses a key that into does not have.
func ReadYAML(path string, into any) error {
	top, err := yamlfile.Read(path)
	if err != nil {
		return err
	}
	return yamlfile.Decode(top, into)
}
