package profile

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// templated matches the keys that are rendered when used. Their variables are replaced then, so that
// each is escaped for the place that it lands in.
var templated = regexp.MustCompile(`^(operations|recipes|values|headers|batch|protected)\.` +
	`|^stack\.(command|ready|env|files|hide|state|storage|shims)\b` +
	`|^services\.[^.]+\.(command|env|ready)\b|^replies\.[^.]+\.(call|stdout|stderr)\b` +
	`|^(page\.path|replay\.path|workspaces\.file|workflow\.(file|skill))$`)

// expandVariables checks that every ${VAR} is set, notes where it is used, and replaces those
// that no template will.
func (s *source) expandVariables(node *yaml.Node, path []string) error {
	if node.Kind != yaml.ScalarNode {
		return eachChild(node, path, s.expandVariables)
	}
	key := strings.Join(path, ".")
	expanded, err := substitute(node.Value)
	if err != nil {
		return yamlfile.Errorf(node, "%s: %v", key, err)
	}
	s.uses = append(s.uses, usesIn(key, node.Value)...)
	if expanded != node.Value && !templated.MatchString(key) {
		// With no tag or style the new text is read afresh, so a variable can stand for a port.
		node.Value, node.Tag, node.Style = expanded, "", 0
		if yamlfile.IsNull(node) {
			node.Tag = "!!str"
		}
	}
	return nil
}

func substitute(text string) (expanded string, failure error) {
	expanded = variable.ReplaceAllStringFunc(text, func(ref string) string {
		parts := variable.FindStringSubmatch(ref)
		if parts[1] == "" {
			return "${"
		}
		value, err := environment(parts[1], parts[2])
		if failure == nil {
			failure = err
		}
		return value
	})
	return expanded, failure
}
