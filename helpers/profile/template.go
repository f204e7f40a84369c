package profile

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
)

// Values are what templates can name. A nil value is unset: the field that holds it is left out.
type Values map[string]any

// Both kinds of reference are replaced in one pass, so the text of a value is never read as a template.
var (
	variable  = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)
	reference = regexp.MustCompile(variable.String() + `|\{\{\s*([A-Za-z_][\w.-]*)\s*(\|\s*json\s*)?\}\}`)
)

// With returns a copy that also holds the value.
func (v Values) With(name string, value any) Values {
	next := Values{}
	maps.Copy(next, v)
	next[name] = value
	return next
}

// Text renders a template.
func (v Values) Text(template string) (string, error) {
	return v.Escaped(template, func(_ string, value any) string { return plain(value) })
}

// Escaped renders a template, with escape writing each value. It is given the text rendered so far.
func (v Values) Escaped(template string, escape func(before string, value any) string) (string, error) {
	var text strings.Builder
	end := 0
	for _, span := range reference.FindAllStringIndex(template, -1) {
		text.WriteString(template[end:span[0]])
		end = span[1]
		if template[span[0]:end] == "$${" {
			text.WriteString("${")
			continue
		}
		value, err := v.resolve(template[span[0]:end])
		if err != nil {
			return "", err
		}
		text.WriteString(escape(text.String(), value))
	}
	return text.String() + template[end:], nil
}

// Argv renders each argument, which stays one argument. One that is an unset value is left out.
func (v Values) Argv(templates []string) ([]string, error) {
	var argv []string
	for _, template := range templates {
		value, err := v.Tree(template)
		if err != nil {
			return nil, err
		}
		if value != nil {
			argv = append(argv, plain(value))
		}
	}
	return argv, nil
}

// Map renders each value. An entry that is an unset value is left out.
func (v Values) Map(templates map[string]string) (map[string]string, error) {
	rendered := map[string]string{}
	for key, template := range templates {
		value, err := v.Tree(template)
		if err != nil {
			return nil, err
		}
		if value != nil {
			rendered[key] = plain(value)
		}
	}
	return rendered, nil
}

// Tree renders every string in a JSON value. A string that is one reference takes that value's type.
func (v Values) Tree(template any) (any, error) {
	switch template := template.(type) {
	case string:
		if template != "" && template != "$${" && reference.FindString(template) == template {
			return v.resolve(template)
		}
		return v.Text(template)
	case []any:
		list := make([]any, len(template))
		for i, item := range template {
			var err error
			if list[i], err = v.Tree(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		object := map[string]any{}
		for key, field := range template {
			value, err := v.Tree(field)
			if err != nil {
				return nil, err
			}
			if key, err = v.Text(key); err != nil {
				return nil, err
			}
			if value != nil || field == nil {
				object[key] = value
			}
		}
		// The fields of an object under "..." join its neighbours, which win.
		if fields, isObject := object["..."].(map[string]any); isObject {
			delete(object, "...")
			joined := maps.Clone(fields)
			maps.Copy(joined, object)
			return joined, nil
		}
		return object, nil
	}
	return template, nil
}

func (v Values) resolve(ref string) (any, error) {
	parts := reference.FindStringSubmatch(ref)
	if parts[1] != "" {
		return environment(parts[1], parts[2])
	}
	value, err := lookUp(v, parts[3])
	if err == nil && strings.HasPrefix(parts[3], "values.") {
		// A constant may use the stack's values, but no other constant, so it cannot use itself.
		value, err = v.With("values", Values{}).Tree(value)
	}
	if err != nil || parts[4] == "" {
		return value, err
	}
	return jsonread.JSON(value), nil
}

func lookUp(value any, name string) (any, error) {
	for part := range strings.SplitSeq(name, ".") {
		if values, ok := value.(Values); ok {
			value = map[string]any(values)
		}
		list, _ := value.([]any)
		if index, err := strconv.Atoi(part); err == nil && index >= 0 && index < len(list) {
			value = list[index]
			continue
		}
		object, _ := value.(map[string]any)
		next, found := object[part]
		switch nearest := yamlfile.Nearest(part, slices.Sorted(maps.Keys(object))); {
		case !found && nearest == "":
			return nil, fmt.Errorf("{{%s}} has no value here", name)
		case !found:
			return nil, fmt.Errorf("{{%s}} has no value here; the nearest name to %q is %q", name, part, nearest)
		}
		// A value that a step could not read is an error only once something uses it.
		if err, ok := next.(error); ok {
			return nil, fmt.Errorf("{{%s}} could not be read: %w", name, err)
		}
		value = next
	}
	return value, nil
}

func environment(name, fallback string) (string, error) {
	value, set := os.LookupEnv(name)
	switch {
	case value == "" && fallback != "":
		return strings.TrimPrefix(fallback, ":-"), nil
	case !set:
		return "", fmt.Errorf("the variable %s is not set; export it, or write ${%[1]s:-default}", name)
	}
	return value, nil
}

func plain(value any) string {
	if value == nil {
		return ""
	}
	return jsonread.Text(value)
}
