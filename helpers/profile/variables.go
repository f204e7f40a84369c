package profile

import (
	"path/filepath"
	"regexp"
	"strconv"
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

// anchored matches the paths that are relative to their own file: the checkout, each script and each patch.
var anchored = regexp.MustCompile(`^(checkout|(operations|recipes)\.[^.]+(\.steps\.\d+)?\.script\.0|fixes\..+\.patch)$`)

// scalar is a plain value of a profile, and its key.
type scalar struct {
	*yaml.Node
	key string
}

func scalarsIn(node *yaml.Node, key string) (found []scalar) {
	if node.Kind == yaml.ScalarNode {
		return []scalar{{node, strings.TrimPrefix(key, ".")}}
	}
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode {
			found = append(found, scalarsIn(child, key+"."+strconv.Itoa(i))...)
		} else if i%2 == 1 {
			found = append(found, scalarsIn(child, key+"."+node.Content[i-1].Value)...)
		}
	}
	return found
}

// resolve checks that every ${VAR} is set, replaces those that no template will, and makes an anchored path absolute.
func (s scalar) resolve() error {
	expanded, err := substitute(s.Value)
	if err != nil {
		return yamlfile.Errorf(s.Node, "%s: %v", s.key, err)
	}
	if expanded != s.Value && !templated.MatchString(s.key) {
		// With no tag or style the new text is read afresh, so a variable can stand for a port.
		s.Value, s.Tag, s.Style = expanded, "", 0
		if yamlfile.IsNull(s.Node) {
			s.Tag = "!!str"
		}
	}
	if anchored.MatchString(s.key) && !yamlfile.IsNull(s.Node) {
		s.Tag = "!!str"
		s.Value, err = filepath.Abs(beside(s.Node, s.Value))
	}
	return err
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
