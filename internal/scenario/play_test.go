package scenario_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/reference"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

type play struct {
	name, steps string
	want        verdict.Status
	says        string
}

// playOn plays each scenario on a build of the reference, with the overrides in its profile.
func playOn(t *testing.T, build, overrides string, plays ...play) {
	stacktest.NeedLinux(t)
	base, cleanup, err := reference.Stage(t.Context(), build, "local")
	stacktest.Must(t, err)
	t.Cleanup(cleanup)
	dir := t.TempDir()
	write := func(text string) string {
		path := filepath.Join(dir, "file.yaml")
		stacktest.Must(t, os.WriteFile(path, []byte(text), 0o644))
		return path
	}
	p, err := profile.Load(write("extends: " + base + "\n" + overrides))
	stacktest.Must(t, err)
	apps := pool.New(stacktest.Open(t, p, stack.Options{Driver: "local"}), p)
	for _, c := range plays {
		s, err := scenario.Read(write("version: 1\nid: t/t\ntitle: t\nsteps: [" + c.steps + "]"))
		stacktest.Must(t, err)
		got, _ := scenario.Suite([]scenario.Scenario{s}).Rehearse(t.Context(), s.ID, thoth.NewApp(apps.Lease("files"), 1))
		text := got.Observed + got.LookAt
		for _, row := range got.Rows {
			text += "\n" + row.Name + ": " + row.Reason
		}
		if got.Status != c.want || !strings.Contains(text, c.says) {
			t.Errorf("%s is %s: %s\nwant %s, saying %q", c.name, got.Status, text, c.want, c.says)
		}
	}
}

const a = ": {session: a}, "

func TestAPassNeedsItsSceneToHaveHappened(t *testing.T) {
	playOn(t, "reference", "",
		play{"a fault that fired", "fail_tht, save_setting, expect: {ok: false}", verdict.Pass, "setting-serial"},
		play{"refused writes", "refuse_writes, save_setting, expect: {ok: false}", verdict.Pass, ""},
		play{"a fault that never fired", "fail_tht: {words: [typo]}, save_setting", verdict.Inconclusive, "`tht typo` never fired"},
		play{"an expectation behind it", "fail_tht: {words: [typo]}, save_setting, expect: {ok: false}", verdict.Inconclusive, "its scene was not set"},
		play{"a turn with no agent", "create" + a + "say" + a, verdict.Inconclusive, "step 2 (say): it had nothing to act on"},
		play{"one in a deleted session", "create" + a + "delete" + a + "say" + a, verdict.Pass, "it had nothing to act on"},
		play{"an answer with no dialog", "create" + a + "answer" + a + "expect: {ok: true}", verdict.Inconclusive, "never sent"},
		play{"a call whose Pi dies afterwards", "start" + a + "call: {session: a, tool: reviewer_select, answer: true}, kill_pi" + a +
			"expect: {ok: true}", verdict.Pass, ""},
		play{"a late answer", "start" + a + "call: {session: a, tool: reviewer_select, answer: true}, answer" + a + "expect: {status: 409}", verdict.Pass, ""},
		play{"a cycle", strings.Repeat("list, measure, ", 4), verdict.Pass, "resources/level-off"},
		play{"a named workspace", "list: {named: true}", verdict.Pass, "workspace/request"},
		play{"a warehouse that refuses", "refuse_connections, list, lift, list, expect: {ok: true}", verdict.Pass, "secrets/reach-no-client"},
		play{"a twin that differs", "create" + a + "compare: {with: {session a phase: F2}}", verdict.Fail, `phase should be "F2", but is "F1"`},
		play{"a field that differs", "create" + a + `compare: {with: {"session a's listed status": closed}}`, verdict.Fail, `but is "open"`},
		play{"a list that lacks a session", "create" + a + "delete" + a + "list, compare: {with: {list: served, session a shows in list: true}}",
			verdict.Fail, `but is "false"`},
		play{"a failure that a retry mends", "create" + a + "fail_tht, archive" + a +
			"compare: {with: {session a archive: served, session a is archived: true}}", verdict.Pass, "twin/same-outcome"},
		play{"a stray id", "create" + a + "stray: {text: no-such}, compare: {with: {session a is listed: true}}", verdict.Pass, "twin/same-outcome"},
		play{"an expectation that does not hold", "create" + a + "expect: {session: a, phase: F2}", verdict.Fail, "session a is at F1"},
	)
}

func TestStepsInThePageAndOnWhatIsStored(t *testing.T) {
	const page = "timeouts: {settle: 2s}\npage: {widgets: {transcript: '#transcript', typo: '#typo'}, answers: {reviewer_confirm: [text=Typo]}}"
	const opened = "start: {session: a, text: Which shop}, open" + a
	playOn(t, "reference", page,
		play{"what it shows", opened + "say: {session: a, text: Hello}, expect: {widget: transcript, shows: Hello}, " +
			"click: {selector: text=Which shop}, expect: {widget: transcript, shows: Goodbye}", verdict.Fail, "step 6 (expect): transcript shows"},
		play{"a wrong widget", opened + "expect: {widget: typo, shows: Hello}", verdict.Inconclusive, "(page.widgets.typo)"},
		play{"a wrong answer", opened + "approve: {session: a, phase: F1}", verdict.Inconclusive, "(page.answers.reviewer_confirm)"},
		play{"an artifact and a workspace", "start: {session: a, named: true}, expect: {tht: [session, new], workspace: thothcheck}, " +
			"approve: {session: a, phase: F1}, call: {session: a, tool: rewrite_question, text: Net revenue}, " +
			"expect: {session: a, phase: F3, holds: Net revenue}, list, expect: {tht: [session, list], workspace: thothcheck}",
			verdict.Fail, "step 7 (expect): `tht session list"},
	)
}

func TestAWrongBindingDecidesNothing(t *testing.T) {
	const wrong = `
timeouts: {settle: 1s}
operations:
  read_setting: {http: GET /typo}
  events: {http: GET /typo}
  delete: {http: DELETE /typo}
  status: null
  current_phase:
    run: [sh, -c, "tht phase current --session {{session}} --json | sed 's/\"phase\":[^,}]*\\(9\\|end\\|done\\)[^,}]*/\"phase\":8/'"]
`
	playOn(t, "reference", wrong,
		play{"read_setting", "save_setting", verdict.Inconclusive, "(operations.read_setting)"},
		play{"events", "create" + a + "subscribe: {session: a, client: tab}", verdict.Inconclusive, "(operations.events)"},
		play{"delete", "create" + a + "delete" + a + "expect: {ok: true}", verdict.Inconclusive, "(operations.delete)"},
		play{"a refusal by delete", "create" + a + "delete" + a + "expect: {ok: false}", verdict.Inconclusive, "(operations.delete)"},
		play{"status", "create" + a + "archive" + a, verdict.Inconclusive, "does not bind status"},
		play{"the end of the workflow", "create" + a + "reach: {session: a, phase: end}, expect: {session: a, phase: end}", verdict.Inconclusive, "still reads as F8"},
	)
}

func TestAScenarioIsJudgedByTheRulesOfTheSpecs(t *testing.T) {
	playOn(t, "reference:5.1", "", play{"a killed reopen", "create" + a + "reach: {session: a, phase: F7}, kill_tht: {write: 2}, reopen: {session: a, phase: F4}",
		verdict.Fail, "still at F7, but its artifacts are gone"})
}
