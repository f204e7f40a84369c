package cli

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
)

const proseWidth = 90

func (a *App) listCommand() *cobra.Command {
	var asJSON bool
	var target string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the findings and their checks",
		Args:  takes(),
		RunE: func(*cobra.Command, []string) error {
			if err := a.addListed(target); err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(a.Findings)
			}
			var blocks []string
			for _, finding := range a.Findings {
				blocks = append(blocks, a.heading(finding)+"\n"+checkRows(finding, a.Findings))
			}
			_, err := fmt.Fprint(a.Stdout, strings.Join(blocks, "\n"))
			return err
		},
	}
	cmd.Flags().StringVar(&target, "target", "", "the `profile` whose scenarios to list too (default ./"+defaultProfile+")")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the whole catalog as JSON")
	return cmd
}

// active matches what a terminal or a CI runner may act on, and encoding/json leaves as it is.
var active = regexp.MustCompile(`[\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}#]`)

func (a *App) printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	escape := func(char string) string { return fmt.Sprintf(`\u%04x`, []rune(char)[0]) }
	_, err := fmt.Fprint(a.Stdout, active.ReplaceAllStringFunc(text.String(), escape))
	return err
}

func (a *App) heading(finding catalog.Finding) string {
	return terminal(a.Stdout).Paint("bold", fmt.Sprintf("%s %s  %s", finding.ID, finding.Severity, finding.Title))
}

// checkRows lists a finding's checks, in columns that fit every check of among.
func checkRows(finding catalog.Finding, among []catalog.Finding) string {
	width := 0
	for _, id := range catalog.IDs(among) {
		width = max(width, len(id))
	}
	var rows strings.Builder
	for _, check := range finding.Checks {
		fmt.Fprintf(&rows, "  %-*s  %-9s  %s\n", width, check.ID, check.Tier, report.Defuse(strings.Join(strings.Fields(check.Title), " ")))
	}
	return rows.String()
}

func (a *App) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "explain FINDING",
		Short:             "Tell a finding's harm, how it is checked, and how to fix it",
		Args:              takes("a finding"),
		ValidArgsFunction: a.completeIDs,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := a.addListed(""); err != nil {
				return err
			}
			finding, err := catalog.Lookup(a.Findings, args[0])
			if err != nil {
				return err
			}
			var text strings.Builder
			text.WriteString(a.heading(finding) + "\n")
			for _, section := range [][2]string{
				{"Harm", fill(finding.Harm)},
				{"Where it lives in ThothII", fill(finding.Where)},
				{"How it is checked", fill(finding.Method)},
				{"What the checks cannot see", fill(finding.Blind)},
				{"How to fix it", fill(finding.Fix)},
				{"Where the audit falls short", fill(finding.Caveat)},
				{"Checks", checkRows(finding, []catalog.Finding{finding})},
				{"To watch it", "  " + program() + " repro " + args[0] + "\n"},
			} {
				if section[1] != "" {
					fmt.Fprintf(&text, "\n%s\n%s", terminal(a.Stdout).Paint("bold", section[0]), section[1])
				}
			}
			_, err = fmt.Fprint(a.Stdout, text.String())
			return err
		},
	}
}

// fill indents prose and breaks it into lines.
func fill(prose string) (text string) {
	for paragraph := range strings.SplitSeq(prose, "\n\n") {
		for line := range strings.Lines(report.Wrap(paragraph, proseWidth)) {
			text += "  " + strings.TrimSpace(line) + "\n"
		}
	}
	return report.Defuse(text)
}
