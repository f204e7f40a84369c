package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const (
	// auditDefaults is ruff's default rule set at the time of the audit. Later versions dropped E702 from
	// it, and added rules that the audit never asked for.
	auditDefaults = "E4,E7,E9,F"
	// auditRules are the four that the audit counted errors of.
	auditRules = "E702,F401,F541,F841"
)

// selection is the part of a ruff configuration that chooses rules. It may be at the top, or under lint.
type selection struct {
	Extend       string     `toml:"extend"`
	Select       *[]string  `toml:"select"`
	ExtendSelect []string   `toml:"extend-select"`
	Ignore       []string   `toml:"ignore"`
	ExtendIgnore []string   `toml:"extend-ignore"`
	Lint         *selection `toml:"lint"`
}

// configuredRules reads the configuration that ruff would use in dir, looking no higher than top.
func configuredRules(dir, top string) selection {
	for ; strings.HasPrefix(dir, top); dir = filepath.Dir(dir) {
		for _, name := range []string{".ruff.toml", "ruff.toml", "pyproject.toml"} {
			var file struct {
				selection
				Tool struct{ Ruff *selection }
			}
			content, err := os.ReadFile(filepath.Join(dir, name))
			// A file that does not parse is for ruff to complain about.
			if err != nil || toml.Unmarshal(content, &file) != nil {
				continue
			}
			if name != "pyproject.toml" {
				return file.selection
			} else if file.Tool.Ruff != nil {
				return *file.Tool.Ruff
			}
		}
	}
	return selection{}
}

// flags keep a project that relies on ruff's default rules from being judged by another version's. The
// target's own ruff keeps its defaults, and gains the audit's four rules.
func (s selection) flags(ownRuff bool) []string {
	var lint selection
	if s.Lint != nil {
		lint = *s.Lint
	}
	if s.Select != nil || lint.Select != nil || s.Extend != "" {
		return nil
	}
	flags := []string{"--select", strings.Join(slices.Concat([]string{auditDefaults}, s.ExtendSelect, lint.ExtendSelect), ",")}
	if ownRuff {
		flags = []string{"--extend-select", auditRules}
	}
	// A selection on the command line would otherwise override what the project ignores.
	if ignored := slices.Concat(s.Ignore, s.ExtendIgnore, lint.Ignore, lint.ExtendIgnore); len(ignored) > 0 {
		flags = append(flags, "--ignore", strings.Join(ignored, ","))
	}
	return flags
}
