package profile

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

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
		matches, err := fs.Glob(os.DirFS(dir), path.Clean(pattern[fixed:]))
		before := len(files)
		for _, name := range matches {
			// As in a shell, a star passes over hidden files, such as those that editors leave.
			if !strings.HasPrefix(path.Base(name), ".") || strings.HasPrefix(path.Base(pattern), ".") {
				files = append(files, filepath.Join(dir, name))
			}
		}
		if err != nil || len(files) == before {
			return nil, yamlfile.Errorf(line, "checks: no file in %s matches %q", dir, pattern[fixed:])
		}
	}
	return files, nil
}
