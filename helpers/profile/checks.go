package profile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/glob"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// ScenarioFiles returns the files that Checks names. A pattern that matches none is an error, since a gate that
// silently lost its checks would accept too much.
func (p *Profile) ScenarioFiles() (files []string, err error) {
	for i, pattern := range p.Checks {
		line, _ := p.find(fmt.Sprint("checks.", i))
		// Only what the user wrote is a pattern. The profile's own folder may have brackets in its name.
		fixed := strings.LastIndex(pattern[:strings.IndexAny(pattern+"*", "*?[")], "/") + 1
		dir := beside(line, pattern[:fixed]+".")
		matches, err := glob.Files(dir, pattern[fixed:])
		if err != nil {
			return nil, yamlfile.Errorf(line, "checks: %q: %v", pattern, err)
		}
		matches = slices.DeleteFunc(matches, isSidecar)
		if len(matches) == 0 {
			return nil, yamlfile.Errorf(line, "checks: no file in %s matches %q", dir, pattern[fixed:])
		}
		files = append(files, matches...)
	}
	return files, nil
}

// isSidecar reports whether the file is one that Emacs or macOS keeps beside the real one.
func isSidecar(file string) bool {
	name := filepath.Base(file)
	return strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "._")
}
