package profile

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/internal/dev/fuzzseed"
)

func TestTemplatesKeepEachValueWhole(t *testing.T) {
	g := NewWithT(t)
	v := Values{"q": `it's "a b" {{n}}`, "n": 4, "unset": nil, "values": map[string]any{"v": []any{"{{n}}"}}}
	g.Expect(v.Argv([]string{"{{q}}", "{{unset}}", "-n={{ n }}", "$${HOME}"})).To(Equal([]string{`it's "a b" {{n}}`, "-n=4", "${HOME}"}))
	g.Expect(v.Tree(map[string]any{"n": "{{n}}", "gone": "{{unset}}", "null": nil, "in": "{{values.v|json}}"})).
		To(Equal(map[string]any{"n": 4, "null": nil, "in": "[4]"}))
	_, err := v.Text("{{unsett}}")
	g.Expect(err).To(MatchError(ContainSubstring(`the nearest name to "unsett" is "unset"`)))
}

// FuzzTemplate holds that a value goes into a template as it is, whatever either of them looks like.
func FuzzTemplate(f *testing.F) {
	texts := fuzzseed.Texts("{{q}}", "{{ q }}", "{{values.c}}", "{{list.0}}", "${NOT_SET_ANYWHERE:-d}", "$${", "{{", "}}", "${", "}", "$", "q", ".", " ", `"`, "\n", "\xff")
	for i, template := range texts {
		f.Add(template, texts[(i+1)%len(texts)])
	}
	f.Add("{{values.loop}}", "x")
	f.Fuzz(func(t *testing.T, template, value string) {
		const mark = "\x00"
		if strings.Contains(template, mark) || strings.Contains(template, "json") {
			return
		}
		with := func(q string) Values {
			return Values{"q": q, "list": []any{q}, "values": map[string]any{"c": "<{{q}}>", "loop": "{{values.loop}}"}}
		}
		marked, markedErr := with(mark).Text(template)
		got, err := with(value).Text(template)
		if (err == nil) != (markedErr == nil) {
			t.Fatalf("the value decided between %v and %v", err, markedErr)
		}
		// A list or a map is written as JSON, which spells the value its own way.
		if err != nil || strings.Contains(marked, `\u0000`) {
			return
		}
		if want := strings.ReplaceAll(marked, mark, value); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		if argv, err := with(value).Argv([]string{template}); err != nil || len(argv) != 1 || argv[0] != got {
			t.Fatalf("as an argument it is %q, %v; as text, %q", argv, err, got)
		}
	})
}
