package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// summaryBytes keeps summary.md within the 65,536 characters of a pull request comment.
const summaryBytes = 58000

var marks = map[string]string{
	"accept": "✅", "pass": "✅", "reject": "❌", "fail": "❌",
	"inconclusive": "❓", "waived": "🟡", "skipped": "➖", "not-run": "➖",
}

// Markdown writes summary.md. All text from the report goes in code spans and fenced blocks, where
// it can be no markup, link or mention.
func (r *Report) Markdown(w io.Writer) error {
	var facts []string
	for _, fact := range r.facts() {
		facts = append(facts, fact.Name+" "+code(fact.Value))
	}
	blocks := []string{
		fmt.Sprintf("## %s thothcheck: %s", marks[string(r.Verdict)], r.Verdict),
		fmt.Sprintf("%s: %s.", code(r.Target.Name), r.headline()),
		strings.Join(facts, " · "),
	}
	for _, cause := range r.otherCauses() {
		blocks = append(blocks, "- "+code(cause.Text))
	}
	for _, warning := range r.Warnings {
		blocks = append(blocks, "- ⚠️ "+code(warning))
	}
	blocks = append(blocks, r.markdownTable())
	// It comes before the failures, which may fill the page.
	if lines := r.notJudgedLines(); len(lines) > 0 {
		blocks = append(blocks, "### Not judged", fence("- "+strings.Join(lines, "\n- ")))
	}

	blocks = append(blocks, r.Exploration.markdown()...)
	rejecting, reported := r.failures()
	blocks = append(blocks, r.markdownItems("Failures", rejecting)...)
	if r.Against != nil {
		blocks = append(blocks, r.markdownChanges())
	}
	for i, b := range r.blockers() {
		if i == 0 {
			blocks = append(blocks, "### Inconclusive")
		}
		blocks = append(blocks, fence(plainFields(b.fields())))
	}
	blocks = append(blocks, r.markdownItems("Failures that do not decide", reported)...)
	blocks = append(blocks, r.markdownItems("Waived", r.items(verdict.Waived))...)

	var out strings.Builder
	for _, block := range blocks {
		if out.Len()+len(block) > summaryBytes {
			out.WriteString("The rest is in `report.html`.\n")
			break
		}
		out.WriteString(block + "\n\n")
	}
	_, err := io.WriteString(w, strings.TrimRight(out.String(), "\n")+"\n")
	return err
}

func (r *Report) markdownTable() string {
	rows := []string{"| Status | Finding | Severity | Checks |", "| --- | --- | --- | --- |"}
	for _, f := range r.bySeverity() {
		if !ran(f) {
			continue
		}
		status := marks[string(f.Status)] + " " + string(f.Status)
		if !f.Deciding {
			status += " (does not decide)"
		}
		rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s |", status, prose(f.ID+" "+f.Title), prose(string(f.Severity)), checkTally(f)))
	}
	return strings.Join(rows, "\n")
}

func (r *Report) markdownItems(heading string, items []item) []string {
	if len(items) == 0 {
		return nil
	}
	blocks := []string{"### " + heading}
	for _, it := range items {
		blocks = append(blocks, code(it.ID)+" "+prose(it.Title)+"\n\n"+fence(plainFields(r.details(it))))
	}
	return blocks
}

func (r *Report) markdownChanges() string {
	var text strings.Builder
	Terminal{Out: &text}.Changes(r.Against, r.Changes)
	return "### Changes\n\n" + fence(strings.TrimSpace(clip(text.String(), summaryBytes/4)))
}

// ticks returns a run of backticks that is longer than any in text.
func ticks(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func fence(text string) string {
	bar := ticks(text, 3)
	return bar + "text\n" + text + "\n" + bar
}

func code(text string) string {
	text = oneLine(clip(text, 500))
	if strings.Contains(text, "`") || text == "" {
		text = " " + text + " "
	}
	bar := ticks(text, 1)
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
