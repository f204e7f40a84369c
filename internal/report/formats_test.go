package report

import (
	"encoding/xml"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestTerminal(t *testing.T) {
	r := sample("first row\nsecond row", catalog.Shard{})
	text := render(t, r.text)
	contains(t, text, `
FAIL 5.1 high  A crash loses artifacts
  check     5.1/fails (required): survives a kill
  expected  every artifact
  observed  first row
            second row
  look at   harness/tht/cli/phase_cmd.py:124, the reopen
  repeat    thothcheck repro 5.1/fails --target 'it'\''s here.yaml' --driver docker --storage postgres --seed 7
`, `
INCONCLUSIVE
  reason    first row
            second row
  look at   thothcheck.yaml:12
  blocks    5.1/blocked 5.1/also-blocked
`, "FAIL (does not decide) 5.1", "WAIVED 4.5", "until 2030-07-01: next release", "(waivers.yaml:5) is stale",
		"failing differently  5.1/fails", "REJECT sample: 1 deciding check failed; 1 waiver is stale", "2.000s  fault    SIGKILL")
	if strings.Contains(text, "a session is at F7") {
		t.Error("the timeline shows more than its key entries")
	}

	var coloured strings.Builder
	Terminal{Out: &coloured, Colour: true}.Summary(r)
	contains(t, coloured.String(), "\x1b[1;31mREJECT\x1b[0m")
}

func TestHostileTextHasNoControlCharacterOrCommand(t *testing.T) {
	command := regexp.MustCompile(`(?m)^[\s\p{Z}]*::.*|##\[`)
	r := sample(hostile, catalog.Shard{})
	r.Target.Name, r.Findings[0].Title = hostile, hostile
	for name, format := range formats(r) {
		text := render(t, format)
		at := strings.IndexFunc(text, func(r rune) bool {
			return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl)
		})
		if at >= 0 || !utf8.ValidString(text) {
			t.Errorf("%s has a control character or invalid UTF-8 at %d", name, at)
		}
		for _, found := range command.FindAllString(text, -1) {
			if name != "github" || !regexp.MustCompile(`^::(error|warning) title=[^:]*::`).MatchString(found) {
				t.Errorf("%s has the workflow command %q", name, found)
			}
		}
		contains(t, text, `\x1b[2J`, "injected")
	}
}

func TestAnnotations(t *testing.T) {
	text := render(t, sample("100%\nsure", catalog.Shard{}).Annotations)
	contains(t, text,
		"::error title=5.1/fails%3A A crash loses artifacts,file=harness/tht/cli/phase_cmd.py,line=124::expected  every artifact%0Aobserved  100%25%0A",
		"::warning title=5.1/hardening", "::error title=thothcheck could not judge,file=thothcheck.yaml,line=12::", "::error title=thothcheck%3A stale-waiver::")
	if lines := strings.Count(text, "\n"); lines != 5 {
		t.Errorf("%d lines, want one for each of 5 annotations", lines)
	}
}

// outsideCode removes fenced blocks and code spans by CommonMark's rules.
func outsideCode(markdown string) string {
	var rest strings.Builder
	fence, runs := "", regexp.MustCompile("`+")
	for line := range strings.Lines(markdown) {
		trimmed := strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, "`") == "" {
				fence = ""
			}
		case strings.HasPrefix(trimmed, "```") && !strings.Contains(strings.TrimLeft(trimmed, "`"), "`"):
			fence = runs.FindString(trimmed)
		default:
			open, from := "", 0
			for _, at := range runs.FindAllStringIndex(line, -1) {
				if run := line[at[0]:at[1]]; open == "" {
					rest.WriteString(line[from:at[0]])
					open, from = run, at[0]
				} else if run == open {
					open, from = "", at[1]
				}
			}
			rest.WriteString(line[from:])
		}
	}
	return rest.String()
}

func TestMarkdownKeepsHostileTextInCode(t *testing.T) {
	r := sample(hostile, catalog.Shard{})
	r.Target.Name, r.Findings[0].Title = hostile, hostile
	rest := outsideCode(render(t, r.Markdown))
	if leak := regexp.MustCompile("[<@`]|# heading|\\]\\(").FindString(rest); leak != "" {
		t.Errorf("%q is outside code:\n%s", leak, rest)
	}
	contains(t, rest, "thothcheck: reject", "| ❌ fail | 5.1 A crash loses artifacts | high |", "### Waived", "### Not judged")
}

func TestMarkdownFitsAComment(t *testing.T) {
	r := sample(strings.Repeat("long ", 10000), catalog.Shard{})
	for range 6 {
		r.Findings[1].Checks = append(r.Findings[1].Checks, r.Findings[1].Checks...)
	}
	if text := render(t, r.Markdown); len(text) > 65536 || !strings.HasSuffix(text, "The rest is in `report.html`.\n") {
		t.Errorf("%d bytes, ending %q", len(text), text[len(text)-40:])
	}
}

func TestJUnitIsRedAsTheVerdictIs(t *testing.T) {
	var document struct {
		Suites []struct {
			Name  string `xml:"name,attr"`
			Cases []struct {
				Name    string                     `xml:"name,attr"`
				Outcome struct{ XMLName xml.Name } `xml:",any"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(render(t, sample(hostile, catalog.Shard{}).JUnit)), &document); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, suite := range document.Suites {
		for _, c := range suite.Cases {
			if suite.Name == "Not judged" {
				c.Name = "omission"
			}
			got = append(got, c.Name+"="+c.Outcome.XMLName.Local)
		}
	}
	want := "4.5/waived=skipped 4.5/skipped=skipped 4.5/passes= 5.1/fails=failure 5.1/hardening=skipped 5.1/blocked=error " +
		"5.1/also-blocked=error stale-waiver 4.5/passes=failure omission=skipped omission=skipped"
	if strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
}

func TestJUnitValidates(t *testing.T) {
	if _, err := exec.LookPath("xmllint"); err != nil {
		t.Skip("xmllint is not installed; Debian has it in libxml2-utils")
	}
	interrupted := sample("text", catalog.Shard{})
	interrupted.Interrupted, interrupted.Findings[1].Checks[0].Runs = true, nil
	interrupted.Judge()
	emptyShard := sample("text", catalog.Shard{Index: 9, Count: 9})
	if emptyShard.Verdict != verdict.Accept {
		t.Errorf("an empty shard's verdict is %s", emptyShard.Verdict)
	}
	for _, r := range []*Report{sample(hostile, catalog.Shard{}), interrupted, emptyShard} {
		xmllint := exec.CommandContext(t.Context(), "xmllint", "--noout", "--nonet", "--schema", "testdata/junit.xsd", "-")
		xmllint.Stdin = strings.NewReader(render(t, r.JUnit))
		if output, err := xmllint.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	}
}
