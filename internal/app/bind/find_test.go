package bind

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

func TestHelpIsReadInEachLayout(t *testing.T) {
	for library, help := range map[string][2]string{
		"argparse": {`usage: tht phase [-h] {meta,reopen} ...

positional arguments:
  {meta,reopen}
    reopen       Go back
`, `usage: tht phase reopen [-h] [-c CONFIG] --to TO [--json]
                        session

options:
  -c CONFIG, --config CONFIG
  --to TO
  --json                Print JSON
`},
		"Click": {`Usage: tht phase [OPTIONS] COMMAND [ARGS]...

Options:
  --help  Show this message and exit.

Commands:
  meta    List the phases, and
          more of them
  reopen  Go back
`, `Usage: tht phase reopen [OPTIONS] SESSION

  Go back

Options:
  -c, --config PATH
  --to INTEGER       The phase  [required]
  --json             Print JSON
`},
		"Typer": {`
 Usage: tht phase [OPTIONS] COMMAND [ARGS]...

╭─ Options ─────────────────────────────╮
│ --help     Show this message and exit.│
╰───────────────────────────────────────╯
╭─ Commands ────────────────────────────╮
│ meta     List the phases              │
│ reopen   Go back                      │
╰───────────────────────────────────────╯
`, `
 Usage: tht phase reopen [OPTIONS] SESSION

 Go back

╭─ Options ──────────────────────────────────────────╮
│ *  --to              INTEGER  The phase [required] │
│    --config  -c      PATH     [default: None]      │
│    --json                     Print JSON           │
╰────────────────────────────────────────────────────╯
`},
	} {
		t.Run(library, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(subcommands(decoration.ReplaceAllString(help[0], " "))).To(Equal([]string{"meta", "reopen"}))
			leaf := decoration.ReplaceAllString(help[1], " ")
			g.Expect(subcommands(leaf)).To(BeEmpty())
			l := &learner{help: []command{parseCommand([]string{"phase", "reopen"}, leaf)}, config: []string{"-c", "x.yaml"}}
			g.Expect(l.invocations("", theSession, theNumber)).To(ConsistOf(
				HaveField("Run", []string{"tht", "phase", "reopen", "{{session}}", "--to", "{{phase_number}}", "-c", "x.yaml", "--json"})))
			g.Expect(l.invocations("", theSession)).To(BeEmpty(), "a required option has no value")
		})
	}
}

func TestEveryLeafIsReadByItsOwnPathAndCondition(t *testing.T) {
	g := NewWithT(t)
	document := jsonread.Loose(`{"a b": [1, "it's"], "inner": "{\"id\": null, \"ok\": true}", "text": "[draft] one"}`)
	g.Expect(leaves(document)).To(HaveLen(5))
	for _, f := range leaves(document) {
		value, err := jsonread.Read(f.path, document)
		g.Expect(jsonread.JSON(value), err).To(Equal(jsonread.JSON(f.value)), f.path)
		g.Expect(jsonread.Holds(f.holds(), document)).To(BeTrue(), f.holds())
	}
}

func TestAFieldIsFoundBesideOneThatIsRefused(t *testing.T) {
	fields := []string{"a", "b", "refused", "c", "wanted", "d", "e"}
	group := seek(fields, func(group []string) (bool, bool) {
		refused := slices.Contains(group, "refused")
		return !refused && slices.Contains(group, "wanted"), refused
	})
	NewWithT(t).Expect(shrink(group, func(rest []string) bool { return slices.Contains(rest, "wanted") })).To(Equal([]string{"wanted"}))
}

func TestALedgerIsFoundInsideItsRows(t *testing.T) {
	const rows = `[{"n": 1, "entry": {"kind": "table"}}, {"n": 2, "entry": {"kind": "phase_approved"}}, {"n": 3, "entry": {"kind": "phase_reopened"}}]`
	reads := ledgerReads(profile.Step{}, rows)[0].Read
	for name, count := range map[string]int{"entries": 3, "decisions": 1, "reopenings": 1} {
		NewWithT(t).Expect(jsonread.Read(reads[name], jsonread.Loose(rows))).To(HaveLen(count), name)
	}
}

func TestALedgerInAJSONColumnGivesTheFieldsThatEndTheWorkflow(t *testing.T) {
	g := NewWithT(t)
	const finished = "@[-1].type == 'phase_approved' && @[-1].phase == 'F8'"
	entry := map[string]any{"type": "phase_approved", "phase": "F1"}
	nested := sqlTable{rows: []map[string]any{{"seq": 1, "phase": "F1", "entry": entry}}}
	g.Expect(nested.lifted(finished)).To(ConsistOf("entry::jsonb->'type' as type"))
	g.Expect(nested.lifted("$.phase")).To(BeEmpty())
	g.Expect(sqlTable{rows: []map[string]any{entry}}.lifted(finished)).To(BeEmpty())
}

func TestAnAnswerIsLaidOutInEachKnownWay(t *testing.T) {
	bodies := mapped(answerShapes([]string{"id", "reply"}, true), func(s answerShape) string {
		return jsonread.JSON(s.body([]string{"id", "ticket"}))
	})
	NewWithT(t).Expect(distinct(bodies)).To(HaveExactElements(
		`{"...":"{{answer}}","id":"{{gate_id}}"}`,
		`{"id":"{{gate_id}}","reply":"{{answer}}","ticket":"{{gate_id}}"}`,
		`{"reply":{"...":"{{answer}}","id":"{{gate_id}}"}}`,
		`{"id":"{{gate_id}}","reply":"{{answer|json}}","ticket":"{{gate_id}}"}`,
		`{"id":"{{gate_id}}","reply":"{{answer}}"}`))
}
