package scenario

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

var (
	validID   = regexp.MustCompile(`^\w[\w.-]{0,99}/\w[\w.-]{0,99}$`)
	validName = regexp.MustCompile(`^\w[\w-]{0,39}$`)
)

type document struct {
	Version  int         `yaml:"version"`
	ID       string      `yaml:"id"`
	Title    string      `yaml:"title"`
	Severity string      `yaml:"severity"`
	About    string      `yaml:"about,omitempty"`
	Steps    []yaml.Node `yaml:"steps"`
}

// Read reads a scenario file. Every error names the file and a line.
func Read(path string) (Scenario, error) {
	top, err := yamlfile.Read(path)
	if err != nil {
		return Scenario{}, err
	}
	// The version comes first, since a later one may have other keys.
	if version := yamlfile.Value(top, "version"); version == top {
		return Scenario{}, yamlfile.Errorf(top, "this is no scenario: one starts with version: 1, and has an id, a title and steps")
	} else if version.Value != fmt.Sprint(Version) {
		return Scenario{}, yamlfile.Errorf(version, "this thothcheck reads scenarios of version %d, not %q", Version, version.Value)
	}
	var file document
	if err := yamlfile.Decode(top, &file); err != nil {
		return Scenario{}, err
	}
	s := Scenario{File: path, ID: strings.TrimSpace(file.ID), Title: strings.Join(strings.Fields(file.Title), " "),
		Severity: cmp.Or(file.Severity, "medium"), About: strings.TrimSpace(file.About)}
	switch {
	case !validID.MatchString(s.ID):
		return s, yamlfile.Errorf(yamlfile.Value(top, "id"),
			"the id must be a group and a name, such as team/delete-ends-the-stream, not %q", s.ID)
	case s.Title == "":
		return s, yamlfile.Errorf(yamlfile.Value(top, "title"), "the scenario needs a title, which says what must hold")
	case !slices.Contains(severities, s.Severity):
		return s, yamlfile.Errorf(yamlfile.Value(top, "severity"), "%v", notOneOf("severity", s.Severity, severities))
	case len(file.Steps) == 0:
		return s, yamlfile.Errorf(yamlfile.Value(top, "steps"), "the scenario has no steps")
	}
	for _, node := range yamlfile.Value(top, "steps").Content {
		step, err := readStep(node)
		if err != nil {
			return s, err
		}
		s.Steps = append(s.Steps, step)
	}
	return s, Validate(s.Steps)
}

func notOneOf(what, word string, valid []string) error {
	return fmt.Errorf("unknown %s %q; the nearest valid %s is %q", what, word, what, yamlfile.Nearest(word, valid))
}

func readStep(node *yaml.Node) (Step, error) {
	name, body := node, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	if node.Kind == yaml.MappingNode && len(node.Content) == 2 {
		name, body = node.Content[0], node.Content[1]
	} else if node.Kind != yaml.ScalarNode {
		return Step{}, yamlfile.Errorf(node,
			"a step is one verb with its arguments indented under it or in braces, as in `- start: {session: a}`")
	}
	step := Step{Verb: name.Value, Origin: yamlfile.Origin(node)}
	verb, known := lookup(step.Verb)
	if !known {
		var names []string
		for _, other := range Verbs {
			names = append(names, other.Name)
		}
		return step, yamlfile.Errorf(name, "%v", notOneOf("step", step.Verb, names))
	}
	if step.Verb == "together" {
		if body.Kind != yaml.SequenceNode {
			return step, yamlfile.Errorf(name, "together takes a list of steps")
		}
		for _, item := range body.Content {
			part, err := readStep(item)
			if err != nil {
				return step, err
			}
			step.Steps = append(step.Steps, part)
		}
		return step, nil
	}
	if body.Kind != yaml.MappingNode && !yamlfile.IsNull(body) {
		return step, yamlfile.Errorf(body, "the arguments of %s must be keys with values, as in {session: a}", step.Verb)
	}
	all, needed := verb.arguments()
	for pair := range slices.Chunk(body.Content, 2) {
		switch key, value := pair[0].Value, pair[1]; {
		case len(all) == 0:
			return step, yamlfile.Errorf(pair[0], "%s takes no arguments", step.Verb)
		case !slices.Contains(all, key):
			return step, yamlfile.Errorf(pair[0], "%s: %v", step.Verb, notOneOf("key", key, all))
		case yamlfile.IsNull(value) || value.Kind == yaml.ScalarNode && value.Value == "":
			return step, yamlfile.Errorf(pair[0], "%s is empty; give it a value, or leave the key out", key)
		case key == "write" && value.Value == "0":
			return step, yamlfile.Errorf(value, "write counts from 1")
		}
	}
	for _, key := range needed {
		if yamlfile.Index(body, key) < 0 {
			return step, yamlfile.Errorf(name, "%s needs the key %s: %s", step.Verb, key, keys[key])
		}
	}
	return step, yamlfile.Decode(body, &step.Args)
}
