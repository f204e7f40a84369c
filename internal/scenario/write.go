package scenario

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// String is the step as a file has it, on one line.
func (s Step) String() string {
	if s.Verb == "together" {
		var parts []string
		for _, part := range s.Steps {
			parts = append(parts, part.String())
		}
		return "together: [" + strings.Join(parts, ", ") + "]"
	}
	var args yaml.Node
	_ = args.Encode(s.Args) // The arguments hold only what YAML can.
	if len(args.Content) == 0 {
		return s.Verb
	}
	args.Style = yaml.FlowStyle
	text, _ := yaml.Marshal(&args)
	return s.Verb + ": " + strings.TrimSpace(string(text))
}

// Marshal returns the text of the scenario's file.
func (s Scenario) Marshal() []byte {
	// These are plain texts, which cannot fail.
	head, _ := yaml.Marshal(document{Version: Version, ID: s.ID, Title: s.Title, Severity: s.Severity, About: s.About})
	text := strings.TrimSuffix(string(head), " []\n") + "\n"
	for _, step := range s.Steps {
		if step.Verb != "together" {
			text += "  - " + step.String() + "\n"
			continue
		}
		text += "  - together:\n"
		for _, part := range step.Steps {
			text += "      - " + part.String() + "\n"
		}
	}
	return []byte(text)
}
