package report

import (
	"encoding/xml"
	"io"
	"net/url"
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
`, "  open      5.1/hardening (hardening): a torn file\n", "WAIVED 4.5", "until 2030-07-01: next release", "(waivers.yaml:5) is stale",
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
		"::error title=5.1/fails%3A fail,file=harness/tht/cli/phase_cmd.py,line=124::check ", "%0Aobserved  100%25%0A",
		"do not decide::open 5.1/hardening", "blocked%3A inconclusive,file=thothcheck.yaml,line=12::", "(waivers.yaml:5) is stale")
	if lines := strings.Count(text, "\n"); lines != 5 {
		t.Errorf("%d lines, want one for each of 5 annotations", lines)
	}
	for line := range strings.Lines(render(t, sample(strings.Repeat("🙂 long ", 2000), catalog.Shard{}).Annotations)) {
		message, _ := url.PathUnescape(strings.SplitN(line, "::", 3)[2])
		if len(message) > 4096 || strings.Contains(line, "title=5.1/fails") && !strings.HasSuffix(message, "--seed 7\n") {
			t.Errorf("an annotation of %d bytes would be cut, or has lost its end: %.80s", len(message), line)
		}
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
	contains(t, rest, "thothcheck: reject", "| ❌ fail | 5.1 A crash loses artifacts | high |", "### Checks that do not decide", "### Not judged")
}

func TestMarkdownFitsAComment(t *testing.T) {
	r := sample(strings.Repeat("long ", 10000), catalog.Shard{})
	for range 6 {
		r.Findings[1].Checks = append(r.Findings[1].Checks, r.Findings[1].Checks...)
	}
	if text := render(t, r.Markdown); len(text) > 65536 || !strings.Contains(text, "| ❌ fail | 5.1") {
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

func TestAGreenRunReadsAsGreen(t *testing.T) {
	r := sample("text", catalog.Shard{})
	r.Findings, r.Policy.Waivers, r.Against = r.Findings[1:], nil, nil
	finding := &r.Findings[0]
	finding.Fixed = "A crash loses nothing"
	for _, i := range []int{0, 2, 3} {
		finding.Checks[i].Runs[0] = verdict.Result{Status: verdict.Pass}
	}
	r.Judge()
	const want = `
ACCEPT sample: every deciding check passed
  findings  1 fixed
  checks    3 pass, 1 open

FIXED 5.1 A crash loses nothing
  open      5.1/hardening (hardening): a torn file
`
	if got := render(t, r.text); got != want {
		t.Errorf("got:\n%s", got)
	}
	for _, format := range []func(io.Writer) error{r.Markdown, r.HTML} {
		if text := render(t, format); strings.Contains(text, finding.Title) || !strings.Contains(text, finding.Fixed) {
			t.Errorf("the defect is named in place of its fix:\n%s", text)
		}
	}

	unselected := &r.Findings[0].Checks[0]
	unselected.Runs, unselected.Planned, unselected.Selected = nil, 0, false
	r.Judge()
	contains(t, render(t, r.text), "PASS 5.1 Checked only in part")
}
