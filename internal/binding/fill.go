package binding

import (
	"net/url"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

// filler fills in a step's templates, and keeps the first error with the key of its field.
type filler struct {
	Step
	err error
}

func (f *filler) check(field string, err error) {
	if err != nil && f.err == nil {
		f.err = Blame(f.Key+"."+field, "%v", err)
	}
}

func (f *filler) text(field, template string) string {
	text, err := f.Values.Text(template)
	f.check(field, err)
	return text
}

func (f *filler) tree(field string, template any) any {
	value, err := f.Values.Tree(template)
	f.check(field, err)
	return value
}

func (f *filler) argv(field string, templates []string) []string {
	argv, err := f.Values.Argv(templates)
	f.check(field, err)
	return argv
}

func (f *filler) table(field string, templates map[string]string) map[string]string {
	table, err := f.Values.Map(templates)
	f.check(field, err)
	return table
}

// payload is the step's body or standard input.
func (f *filler) payload() string {
	if f.JSON != nil {
		return jsonread.JSON(f.tree("json", f.JSON))
	}
	return f.text("body", f.Body)
}

// Address fills in a path, with each value escaped for the part of the URL that it lands in.
func Address(values profile.Values, template string) (string, error) {
	return values.Escaped(template, func(before string, value any) string {
		switch {
		case value == nil:
			return ""
		case strings.Contains(before, "?"):
			return url.QueryEscape(jsonread.Text(value))
		}
		return url.PathEscape(jsonread.Text(value))
	})
}
