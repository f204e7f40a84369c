// Package jsonread evaluates the expressions that a profile reads answers with.
//
// An expression is stages joined by " | ". A stage is an RFC 9535 path, a condition (the inside of
// an RFC 9535 filter) or a /regular expression/. A path or condition after the first stage parses
// a string as JSON first, and a stage after a list applies to each of its items.
package jsonread

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/theory/jsonpath"
)

// Expression is a compiled expression.
type Expression []stage

type stage struct {
	text      string
	path      *jsonpath.Path
	condition bool
	pattern   *regexp.Regexp
}

// Compile parses an expression.
func Compile(text string) (Expression, error) {
	var stages Expression
	for part := range strings.SplitSeq(text, " | ") {
		next := stage{text: strings.TrimSpace(part)}
		var err error
		switch source := next.text; {
		case len(source) > 1 && source[0] == '/' && source[len(source)-1] == '/':
			next.pattern, err = regexp.Compile(source[1 : len(source)-1])
		case strings.HasPrefix(source, "$"):
			next.path, err = jsonpath.Parse(source)
		case strings.Contains(source, "@"):
			next.condition = true
			next.path, err = jsonpath.Parse("$[?" + source + "]")
		default:
			err = errors.New(`expected a path such as "$.id", a condition such as "@.ok == true", or a /regular expression/`)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", next.text, err)
		}
		stages = append(stages, next)
	}
	return stages, nil
}

// IsCondition reports whether the expression answers true or false.
func (e Expression) IsCondition() bool {
	return e[len(e)-1].condition
}

// Read compiles the expression and applies it. A path to one value that is not there is an error;
// a path that can select several gives a list, which may be empty.
func Read(expression string, document any) (any, error) {
	stages, err := Compile(expression)
	if err != nil {
		return nil, err
	}
	values, many := []any{document}, false
	for i, stage := range stages {
		next := []any{}
		for _, value := range values {
			if text, ok := value.(string); ok && i > 0 && stage.path != nil {
				if value, err = Parse(text); err != nil {
					return nil, fmt.Errorf("%s gives a string that is not JSON", stages[i-1].text)
				}
			}
			next = append(next, stage.apply(value)...)
		}
		values = next
		many = many || (stage.path != nil && !stage.condition && stage.path.Query().Singular() == nil)
		if !many && len(values) == 0 {
			return nil, fmt.Errorf("%s selects nothing", stage.text)
		}
	}
	if many {
		return values, nil
	}
	return values[0], nil
}

// Holds reports whether a condition is true of the document.
func Holds(condition string, document any) bool {
	value, err := Read(condition, document)
	return err == nil && value == true
}

func (s stage) apply(value any) []any {
	switch {
	case s.condition:
		return []any{len(s.path.Select([]any{value})) > 0}
	case s.path != nil:
		return s.path.Select(value)
	}
	match := s.pattern.FindStringSubmatch(Text(value))
	if match == nil {
		return nil
	}
	return []any{match[min(1, len(match)-1)]}
}

// Parse decodes exactly one JSON value. Numbers keep every digit, since an id may be a large one.
func Parse(text string) (any, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the JSON value")
	}
	return value, nil
}

// Loose is the text's JSON value, or the text itself when it is not JSON.
func Loose(text string) any {
	if value, err := Parse(text); err == nil {
		return value
	}
	return text
}

// Text is a string as it is, and any other value as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return JSON(value)
}

// JSON is the value on one line.
func JSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
