package profile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/platform/home"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// readChain reads a profile and lays it over the one that it extends. Chain holds those that led here.
func readChain(path string, chain []string) (*yaml.Node, error) {
	tree, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return extend(tree, path, chain)
}

func extend(tree *yaml.Node, path string, chain []string) (_ *yaml.Node, err error) {
	if tree.Kind != yaml.MappingNode {
		return nil, yamlfile.Errorf(tree, `a profile is keys with values, such as "extends: thothii"`)
	}
	if at := yamlfile.Index(tree, "version"); at >= 0 && tree.Content[at+1].Value != "1" {
		return nil, yamlfile.Errorf(tree.Content[at], "this thothcheck reads profile version 1, not %q", tree.Content[at+1].Value)
	}
	parent := &yaml.Node{Kind: yaml.MappingNode}
	if at := yamlfile.Index(tree, "extends"); at >= 0 && !yamlfile.IsNull(tree.Content[at+1]) {
		if parent, err = readParent(tree.Content[at+1], append(chain, path)); err != nil {
			return nil, err
		}
	}
	return overlay(parent, tree, nil), nil
}

func readParent(extends *yaml.Node, chain []string) (*yaml.Node, error) {
	if extends.Kind != yaml.ScalarNode {
		return nil, yamlfile.Errorf(extends, "extends takes one name or path")
	}
	if extends.Value == baseName {
		return yamlfile.Parse(baseFile, base)
	}
	path, err := substitute(extends.Value)
	if err != nil {
		return nil, yamlfile.Errorf(extends, "%v", err)
	}
	path = beside(extends, path)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, yamlfile.Errorf(extends, "extends: there is no file %s, and the only built-in base is %q", path, baseName)
	}
	for _, earlier := range chain {
		if other, _ := os.Stat(earlier); err == nil && os.SameFile(info, other) {
			return nil, yamlfile.Errorf(extends, "extends forms a cycle: %s", strings.Join(append(chain, path), " -> "))
		}
	}
	return readChain(path, chain)
}

// beside resolves a path against the folder of the file that holds the node.
func beside(node *yaml.Node, path string) string {
	path = home.Expand(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(yamlfile.File(node)), path)
}

// overlay lays child over parent. Mappings merge key by key, null removes a key, and anything else replaces.
func overlay(parent, child *yaml.Node, path []string) *yaml.Node {
	if child.Kind != yaml.MappingNode || isData(path) {
		return child
	}
	merged := *child
	merged.Content = nil
	if parent.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(parent.Content, 2) {
			if !displaced(path, pair[0].Value, parent, child) {
				merged.Content = append(merged.Content, pair...)
			}
		}
	}
	for pair := range slices.Chunk(child.Content, 2) {
		key, value, inherited := pair[0], pair[1], &yaml.Node{}
		if at := yamlfile.Index(&merged, key.Value); at >= 0 {
			inherited = merged.Content[at+1]
			merged.Content = slices.Delete(merged.Content, at, at+2)
		} else if yamlfile.IsNull(value) && len(path) == 0 {
			// Kept so that a misspelt section with nothing under it is still reported.
			merged.Content = append(merged.Content, pair...)
		}
		if !yamlfile.IsNull(value) {
			merged.Content = append(merged.Content, key, overlay(inherited, value, append(slices.Clip(path), key.Value)))
		}
	}
	return &merged
}

func isBindings(path []string, depth int) bool {
	return len(path) == depth && (path[0] == "operations" || path[0] == "recipes")
}

// isData reports whether the path holds a value for the target, where an inherited field would be a stray.
func isData(path []string) bool {
	return isBindings(path, 3) && slices.Contains([]string{"json", "args", "refusal", "with", "query"}, path[2]) ||
		len(path) == 2 && (path[0] == "values" || path[0] == "batch")
}

// displaced reports whether the child's keys leave no room for one of the parent's.
func displaced(path []string, key string, parent, child *yaml.Node) bool {
	sets := func(key string) bool {
		at := yamlfile.Index(child, key)
		return at >= 0 && !yamlfile.IsNull(child.Content[at+1])
	}
	switch {
	case isBindings(path, 1):
		name, _, isVariant := strings.Cut(key, "@")
		return isVariant && yamlfile.Index(child, name) >= 0 && yamlfile.Index(child, key) < 0
	case isBindings(path, 2):
		changesKind := slices.ContainsFunc(append(slices.Clone(kinds), "steps"), func(kind string) bool {
			return sets(kind) && yamlfile.Index(parent, kind) < 0
		})
		return key == "basis" || changesKind && key != "phase" || key == "json" && sets("body") || key == "body" && sets("json")
	case slices.Equal(path, []string{"stack"}), len(path) == 2 && path[0] == "services":
		return key == "image" && sets("dockerfile") || key == "dockerfile" && sets("image")
	}
	return false
}
