package bind

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// leaf is a plain value in an answer, the expression that reads it, and the name of the nearest field around it.
type leaf struct {
	path, name string
	value      any
}

func (f leaf) text() string { return jsonread.Text(f.value) }

var (
	plainField = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	index      = regexp.MustCompile(`\[\d+\]`)
)

// leaves lists a document's plain values, the shallowest first. It looks into JSON inside strings.
func leaves(document any) (found []leaf) {
	var visit func(at leaf)
	visit = func(at leaf) {
		switch value := at.value.(type) {
		case map[string]any:
			for _, name := range sortedKeys(value) {
				segment := "." + name
				if !plainField.MatchString(name) {
					segment = "[" + jsonread.JSON(name) + "]"
				}
				visit(leaf{at.path + segment, name, value[name]})
			}
		case []any:
			for i, item := range value {
				visit(leaf{fmt.Sprintf("%s[%d]", at.path, i), at.name, item})
			}
		default:
			if inner, err := jsonread.Parse(at.text()); err == nil && strings.ContainsAny(at.text(), "{[") && !isText(inner) {
				visit(leaf{at.path + " | $", at.name, inner})
			} else {
				found = append(found, at)
			}
		}
	}
	visit(leaf{"$", "", document})
	depth := func(f leaf) int { return strings.Count(f.path, ".") + strings.Count(f.path, "[") }
	slices.SortStableFunc(found, func(a, b leaf) int { return depth(a) - depth(b) })
	return found
}

func leavesOf(body, format string) []leaf {
	document, _ := binding.Parse(body, format)
	return leaves(document)
}

// newLeaves are those that the earlier answer did not have, or had with another value.
func newLeaves(before, after []leaf) []leaf {
	return keep(after, func(f leaf) bool {
		return !slices.ContainsFunc(before, func(old leaf) bool { return old.path == f.path && old.text() == f.text() })
	})
}

// holds is the condition that a document has this value here.
func (f leaf) holds() string {
	value := jsonread.JSON(f.value)
	if text, isText := f.value.(string); isText && !strings.ContainsAny(text, `'\`) {
		value = "'" + text + "'"
	}
	return f.subject() + " == " + value
}

// subject is the path as the start of a condition.
func (f leaf) subject() string {
	at := strings.LastIndex(f.path, "$")
	return f.path[:at] + "@" + f.path[at+1:]
}

// everywhere is the path with every position in a list left open.
func (f leaf) everywhere() string { return index.ReplaceAllString(f.path, "[*]") }

func leafName(f leaf) string { return f.name }

// shrink drops the items that are not needed, the last ones first.
func shrink[T any](items []T, enough func([]T) bool) []T {
	for size := len(items); size > 0; size = min(size/2, len(items)) {
		for end := len(items); end > 0; end -= size {
			if rest := slices.Concat(items[:max(0, end-size)], items[end:]); enough(rest) {
				items = rest
			}
		}
	}
	return items
}

// maxSplits bounds one search for a field.
const maxSplits = 48

// seek sends many candidate fields at once, and returns a group that has the effect. It halves a group that is refused.
func seek(fields []string, send func([]string) (effect, refused bool)) []string {
	groups := [][]string{fields}
	for tries := 0; len(groups) > 0 && tries < maxSplits; tries++ {
		group := groups[0]
		groups = groups[1:]
		if effect, refused := send(group); effect {
			return group
		} else if half := len(group) / 2; refused && half > 0 {
			groups = append([][]string{group[:half], group[half:]}, groups...)
		}
	}
	return nil
}

// each gives every field the same value.
func each(fields []string, value any) map[string]any {
	object := map[string]any{}
	for _, field := range fields {
		object[field] = value
	}
	return object
}

func joined(objects ...map[string]any) map[string]any {
	whole := map[string]any{}
	for _, object := range objects {
		maps.Copy(whole, object)
	}
	return whole
}

func listOf[T any](items []T) []any {
	list := []any{}
	for _, item := range items {
		list = append(list, item)
	}
	return list
}

func isText(value any) bool {
	_, is := value.(string)
	return is
}
