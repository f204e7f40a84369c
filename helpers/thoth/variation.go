package thoth

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

var (
	rejectedField = regexp.MustCompile(`(?i)reject|exclu|den(y|ied)|drop|refus`)
	nameField     = regexp.MustCompile(`(?i)^(|name|subject|table|column|label)$`)
)

// WithText puts the text in place of the longest one in the subject's arguments or request, which is the most likely to
// be prose. It spares those that the reviewer's answers refer to.
func (o Operation) WithText(text string) Operation {
	o.text = text
	return o
}

func (o Operation) placeText(step binding.Step) binding.Step {
	longest, spared := "", jsonread.JSON(step.Answers)
	walk("", []any{step.Args, step.JSON}, func(_ string, value any) {
		if text, _ := value.(string); len(text) > len(longest) && !strings.Contains(text, "{{") &&
			!strings.Contains(spared, jsonread.JSON(text)) {
			longest = text
		}
	})
	if o.text != "" {
		ProveOfTarget(longest != "", "%s has no text of its own that another could take the place of", o.Name)
		step.Args, step.JSON = renamed(step.Args, longest, "{{own_text}}"), renamed(step.JSON, longest, "{{own_text}}")
		step.Values = step.Values.With("own_text", o.text)
	}
	return step
}

// TryInPart is Try for a review in which the reviewer rejects the last item and approves the rest.
func (o Operation) TryInPart(ctx context.Context) Reply {
	varied := false
	o.vary = func(r *ToolCall) {
		if len(r.step.Partial) > 0 {
			r.step.Answers, varied = r.step.Partial, true
			return
		}
		r.answer = func(answer any) any {
			answer, rejected := rejectLast(answer)
			varied = varied || rejected
			return answer
		}
	}
	reply := o.Try(ctx)
	Prove(varied || reply.Tool.Dialogs == 0, o.Key(),
		"the answers of %s list no items; give answers that reject one under partial, or list partial_review under lacks", o.Name)
	return reply
}

// rejectLast finds the first collection of two or more approved items in an answer, and turns its last one down.
func rejectLast(answer any) (changed any, rejected bool) {
	switch answer := answer.(type) {
	case []any:
		if len(answer) < 2 {
			break
		}
		last := len(answer) - 1
		if fields, isObject := answer[last].(map[string]any); isObject && len(trueFields(fields)) > 0 {
			return append(slices.Clone(answer[:last]), withField(fields, trueFields(fields)[0], false)), true
		}
		return answer[:last], true
	case map[string]any:
		if flags := trueFields(answer); len(flags) > 1 {
			return withField(answer, flags[len(flags)-1], false), true
		}
		names := slices.Sorted(maps.Keys(answer))
		for _, name := range names {
			value, rejected := rejectLast(answer[name])
			if !rejected || rejectedField.MatchString(name) {
				continue
			}
			items, _ := answer[name].([]any)
			if at := slices.IndexFunc(names, rejectedField.MatchString); at >= 0 && len(items) > 0 {
				if others, isList := answer[names[at]].([]any); isList {
					answer = withField(answer, names[at], append(slices.Clone(others), items[len(items)-1]))
				}
			}
			return withField(answer, name, value), true
		}
	}
	return answer, false
}

func trueFields(fields map[string]any) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool { return fields[name] != true })
}

func withField(fields map[string]any, name string, value any) map[string]any {
	return profile.Values(fields).With(name, value)
}

// TryRenamed is Try for a review in which one item has another name. rename is given the names in the arguments.
func (o Operation) TryRenamed(ctx context.Context, rename func(names []string) (from, to string)) Reply {
	return o.edited(func(names []string, value any) any {
		from, to := rename(slices.Clone(names))
		return renamed(value, from, to)
	}).Try(ctx)
}

// Widened gives a review that many more items, each a copy of one that it has with _copy1, _copy2 and so on after its name.
func (o Operation) Widened(more int) Operation {
	return o.edited(func(names []string, value any) any {
		// The longest name is the likeliest to be a column's, which stands for just one decision.
		return widened(value, slices.MaxFunc(names, func(a, b string) int { return len(a) - len(b) }), more)
	})
}

// edited makes the same edit to a review's arguments and to its answers.
func (o Operation) edited(edit func(names []string, value any) any) Operation {
	o.vary = func(r *ToolCall) {
		var names []string
		walk("", r.Args, func(path string, value any) {
			if text, _ := value.(string); text != "" && strings.Contains(path, "[]") &&
				nameField.MatchString(path[strings.LastIndexAny(path, ".]")+1:]) {
				names = append(names, text)
			}
		})
		ProveOfTarget(len(names) > 0, "the arguments of %s hold no list of names", o.Name)
		r.answer = func(value any) any { return edit(names, value) }
		r.Args = r.answer(r.Args)
	}
	return o
}

func renamed(value any, from, to string) any {
	return jsonread.Loose(strings.ReplaceAll(jsonread.JSON(value), jsonread.JSON(from), jsonread.JSON(to)))
}

// widened adds copies of the innermost list item, and of each field, that has the name.
func widened(value any, name string, more int) any {
	copyName := func(i int) string { return fmt.Sprint(name, "_copy", i+1) }
	switch value := value.(type) {
	case []any:
		items, copies := []any{}, []any(nil)
		for _, item := range value {
			inner := widened(item, name, more)
			items = append(items, inner)
			if text := jsonread.JSON(item); copies == nil && text == jsonread.JSON(inner) && strings.Contains(text, jsonread.JSON(name)) {
				for i := range more {
					copies = append(copies, renamed(item, name, copyName(i)))
				}
			}
		}
		return append(items, copies...)
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			fields[key] = widened(field, name, more)
			for i := 0; key == name && i < more; i++ {
				fields[copyName(i)] = field
			}
		}
		return fields
	}
	return value
}

// walk visits every value in a JSON document, in a fixed order, with its path.
func walk(path string, value any, visit func(path string, value any)) {
	visit(path, value)
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(path+"[]", item, visit)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			walk(strings.TrimPrefix(path+"."+name, "."), value[name], visit)
		}
	}
}

// unsentParameters lists the outermost parameters of a tool that are neither in args nor in any step of the profile.
func unsentParameters(p *profile.Profile, tool string, args any, parameters []string) (unsent []string) {
	sent := map[string]bool{}
	note := func(path string, _ any) { sent[path] = true }
	walk("", args, note)
	for _, step := range p.Steps {
		if step.Tool == tool {
			walk("", step.Args, note)
		}
	}
	for _, path := range parameters {
		parent := strings.TrimSuffix(path[:max(0, strings.LastIndex(path, "."))], "[]")
		if !sent[path] && sent[parent] {
			unsent = append(unsent, path)
		}
	}
	return unsent
}
