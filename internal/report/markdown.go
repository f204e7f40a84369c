package report

import (
	"fmt"
	"io"
	"strings"
)

// summaryBytes keeps summary.md within the 65,536 characters of a pull request comment.
const summaryBytes = 58000

var marks = map[string]string{
	"accept": "✅", "pass": "✅", "reject": "❌", "fail": "❌",
	"inconclusive": "❓", "open": "🟡", "waived": "🟡", "skipped": "➖", "not-run": "➖",
}

// Markdown writes summary.md. All text from the report goes in code spans and fenced blocks, where
// it can be no markup, link or mention.
func (r *Report) Markdown(w io.Writer) error {
	parts := []string{
		fmt.Sprintf("## %s thothcheck: %s", marks[string(r.Verdict)], r.Verdict),
		fmt.Sprintf("%s: %s.", code(r.Target.Name), r.headline()),
	}
	// section adds what a terminal would show, unless that is nothing.
	section := func(heading string, show func(Terminal)) {
		if text := plain(show); text != "" {
			parts = append(parts, "### "+heading, fence(clip(text, summaryBytes/2)))
		}
	}
	for _, remark := range r.remarks() {
		parts = append(parts, "- "+code(remark))
	}
	section("What decides", r.showBlocks)
	parts = append(parts, r.markdownTable())
	if lines := r.notJudgedLines(); lines != nil {
		parts = append(parts, "### Not judged", fence("- "+strings.Join(lines, "\n- ")))
	}
	section("Checks that do not decide", func(t Terminal) {
		for _, s := range r.standings() {
			t.fields("", s.undeciding()...)
		}
	})
	section("Exploration", r.showExploration)
	if r.Against != nil {
		section("Changes", func(t Terminal) { t.Changes(r.Against, r.Changes) })
	}
	var facts []string
	for _, fact := range r.facts() {
		facts = append(facts, fact.Name+" "+code(fact.Value))
	}

	var out strings.Builder
	for _, part := range append(parts, strings.Join(facts, " · ")) {
		if out.Len()+len(part) > summaryBytes {
			out.WriteString("The rest is in `report.html`.\n")
			break
		}
		out.WriteString(part + "\n\n")
	}
	_, err := io.WriteString(w, strings.TrimRight(out.String(), "\n")+"\n")
	return err
}

// markdownTable lists the findings. With proofs it is the sign-off table.
func (r *Report) markdownTable() string {
	table := "| Status | Finding | Severity | Checks |\n| --- | --- | --- | --- |"
	if len(r.proofs()) > 0 {
		table = "| Status | Finding | Severity | Checks | Now | Without its fix |\n| --- | --- | --- | --- | --- | --- |"
	}
	for _, s := range r.standings() {
		table += fmt.Sprintf("\n| %s %s | %s | %s | %s |",
			marks[string(s.Tone)], prose(s.Label), prose(s.ID+" "+s.Says), prose(string(s.Severity)), s.Tally())
		for _, evidence := range s.SignOff() {
			table += " " + code(strings.ReplaceAll(evidence.Value, "|", "¦")) + " |"
		}
	}
	return table
}

// ticks returns a run of backticks that is longer than any in text.
func ticks(text, least string) string {
	for strings.Contains(text, least) {
		least += "`"
	}
	return least
}

func fence(text string) string {
	bar := ticks(text, "```")
	return bar + "text\n" + text + "\n" + bar
}

func code(text string) string {
	text = oneLine(clip(text, 500))
	if strings.Contains(text, "`") || text == "" {
		text = " " + text + " "
	}
	bar := ticks(text, "`")
	return bar + text + bar
}

// prose is for the catalog's own wording, which reads better unquoted. Any that holds a character
// with a meaning in Markdown is quoted all the same.
func prose(text string) string {
	text = oneLine(text)
	if strings.ContainsAny(text, "\\`*_[]<>|&@#~$!") || strings.Contains(text, "://") || strings.Contains(text, "www.") {
		return code(strings.ReplaceAll(text, "|", "¦"))
	}
	return text
}
