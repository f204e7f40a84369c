//go:build e2e

package e2e

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/reference"
)

// breakage is one mistake in a working profile.
type breakage struct {
	// key is the line that is broken, and trial the part of doctor that tries it.
	key, trial string
	// check depends on that line. Where it can, it is the one that catches its finding's audited defect.
	check string
	// value replaces the line. Without one, the operation's route, command, tool, file or table is misspelt.
	value any
}

var breakages = []breakage{
	{"operations.seed", "stack", "4.5/unparseable-is-not-ok", nil},
	{"operations.create_session", "create_session", "5.1/crash-at-every-write", nil},
	{"operations.create_session.read.session", "create_session", "5.1/crash-at-every-write", "$.typo"},
	{"operations.load_session", "load_session", "5.1/crash-at-every-write", nil},
	{"operations.current_phase", "current_phase", "5.1/crash-at-every-write", nil},
	{"operations.current_phase.read.phase", "current_phase", "5.1/crash-at-every-write", "$.typo"},
	{"operations.status", "status", "4.4/finalized-with-runtime", nil},
	{"operations.status.read.finalized", "finalize", "4.4/finalized-with-runtime", "@.typo == true"},
	{"operations.complete_phase", "complete_phase", "5.1/crash-at-every-write", nil},
	{"operations.ledger@files", "ledger", "5.1/crash-at-every-write", nil},
	{"operations.ledger@postgres", "ledger", "5.1/crash-at-every-write", nil},
	{"operations.ledger@files.read.decisions", "add_batch", "5.2/all-or-nothing", "$[?@.typo]"},
	{"operations.ledger@files.read.reopenings", "tracing", "5.1/crash-at-every-write", "$[?@.typo]"},
	{"operations.artifacts@files", "artifacts", "5.1/crash-at-every-write", nil},
	{"operations.artifacts@postgres", "artifacts", "5.1/crash-at-every-write", nil},
	{"operations.reopen", "reopen", "5.1/crash-at-every-write", nil},
	{"operations.add_batch", "add_batch", "5.2/bad-last-item", nil},
	{"operations.finalize", "finalize", "4.4/finalized-with-runtime", nil},
	{"operations.mark_archived", "mark_archived", "4.4/archived-with-runtime", nil},
	{"operations.phase_meta", "phase_meta", "2.1/labels-name-the-phases", nil},
	{"operations.workflow_meta", "workflow_meta", "2.1/labels-survive-route-failure", nil},
	{"operations.list_sessions", "list_sessions", "4.2/hung-call-ends", nil},
	{"operations.ping", "ping", "4.2/hung-call-ends", nil},
	{"operations.preview", "preview", "4.2/hung-call-ends", nil},
	{"operations.search", "search", "4.2/hung-call-ends", nil},
	{"operations.ollama", "ollama", "4.5/unparseable-is-not-ok", nil},
	{"operations.ollama.ok", "ollama", "4.5/unparseable-is-not-ok", "@.typo == true"},
	{"operations.ollama.read.detail", "ollama", "4.5/unparseable-is-not-ok", "$.typo"},
	{"operations.save_setting", "save_setting", "6.1/obsolete-claims-gone", nil},
	{"operations.start_session", "start_session", "6.4/failure-is-logged", nil},
	{"operations.resume", "resume", "4.4/finalized-with-runtime", nil},
	{"operations.resume.read.already_active", "resume", "4.4/open-session-resumes", "@.typo == true"},
	{"operations.start_runtime", "start_runtime", "4.1/model-refused", nil},
	{"operations.events", "events", "3.2/finalized-is-evicted", nil},
	{"operations.prompt", "prompt", "3.2/last-event-delivered", nil},
	{"operations.archive", "archive", "3.2/archived-is-evicted", nil},
	{"operations.unarchive", "unarchive", "3.2/cursor-after-eviction", nil},
	{"operations.answer", "reviewer_select", "4.6/stale-answer-dropped", nil},
	{"operations.reviewer_select", "reviewer_select", "4.6/stale-answer-dropped", nil},
	{"operations.reviewer_decide", "reviewer_decide", "2.2/decide-never-forces", nil},
	{"operations.reviewer_confirm", "reviewer_confirm", "1.1/review-tools-return-errors", nil},
	{"operations.reviewer_schema_linking", "reviewer_schema_linking", "5.2/all-or-nothing", nil},
	{"operations.reviewer_memory_promote", "reviewer_memory_promote", "2.2/allowlist-agrees", nil},
	{"operations.rewrite_question", "rewrite_question", "1.1/named-tools-return-errors", nil},
	{"operations.write_schema_linking", "write_schema_linking", "1.1/named-tools-return-errors", nil},
	{"operations.write_cte_sql", "write_cte_sql", "1.1/named-tools-return-errors", nil},
	{"operations.write_final_sql", "write_final_sql", "1.1/named-tools-return-errors", nil},
	{"operations.close_empty_phase", "close_empty_phase", "2.2/empty-phases-advance", nil},
	{"stack.state", "tracing", "2.2/gates-close-own-phase", []string{"{{data}}/typo"}},
	{"calls.preview", "preview", "4.2/hung-call-ends", []string{"typo"}},
	{"calls.ollama", "ollama", "4.5/unparseable-is-not-ok", []string{"typo"}},
	{"calls.fail_session", "calls.fail_session", "6.4/failure-is-logged", []string{"typo"}},
	{"configure.model", "configure.model", "4.1/model-refused", "typo"},
	{"events.gate", "reviewer_select", "4.6/stale-answer-dropped", "@.typo == true"},
	{"events.gate_id", "reviewer_select", "4.6/stale-answer-dropped", "$.typo"},
	{"events.run_end", "events.run_end", "3.2/archived-is-evicted", "@.typo == true"},
	{"workflow.file", "workflow", "2.2/allowlist-agrees", "typo.yaml"},
	{"workflow.allowlist", "workflow", "2.2/allowlist-agrees", "$.typo[*]"},
	{"workflow.skill", "workflow", "2.2/skill-names-the-gates", "typo.md"},
	{"page.ready", "page", "6.3/page-boots-clean", "#typo"},
	{"page.labels", "page", "2.1/labels-name-the-phases", "#typo"},
	{"replay.identity", "replay", "6.3/api-calls-get-json", "/typo"},
	{"workspaces.file", "workspaces", "4.3/missing-workspace-refused", "typo/{{workspace}}.yaml"},
	{"cli.config_flags", "workspaces", "4.3/missing-workspace-refused", []string{"--typo"}},
	{"cli.json_flag", "cli", "G2/json-is-alone", "--typo"},
	{"batch.bad", "add_batch", "5.2/bad-last-item", map[string]string{"type": "table_selected", "subject": "fine"}},
	{"protected.plan", "protected", "5.3/bash-writes-refused", "{{data}}/typo.json"},
	{"docs.files", "docs", "6.1/obsolete-claims-gone", []string{"TYPO.md"}},
	{"lint.tests", "lint", "6.2/tests-are-clean", "typo"},
	{"lint.pre_commit", "lint.pre_commit", "6.2/pre-commit-refuses", []string{"./typo"}},
}

// misspelt is an operation of the same kind that leads nowhere.
func misspelt(operation profile.Operation) map[string]any {
	switch {
	case operation.HTTP != "":
		return map[string]any{"http": strings.Replace(operation.HTTP, " /", " /typo/", 1)}
	case operation.Tool != "":
		return map[string]any{"tool": operation.Tool + "_typo"}
	case operation.File != "":
		return map[string]any{"file": operation.File + ".typo"}
	case operation.SQL != "":
		return map[string]any{"sql": strings.Replace(operation.SQL, "FROM ", "FROM typo_", 1)}
	}
	return map[string]any{"run": []string{"tht", "typo", "typo"}}
}

// breakProfile writes a profile that extends a working one, and has the mistake.
func (b breakage) breakProfile(t *testing.T, target string) string {
	working, cleanup, err := reference.Stage(context.Background(), target, driver())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cleanup)
	p, err := profile.Load(working)
	if err != nil {
		t.Fatal(err)
	}
	parts, value := strings.Split(b.key, "."), b.value
	if value == nil {
		value = misspelt(p.Operations[parts[1]])
	}
	for _, part := range slices.Backward(parts[1:]) {
		value = map[string]any{part: value}
	}
	text, err := yaml.Marshal(map[string]any{"extends": working, parts[0]: value})
	if err != nil {
		t.Fatal(err)
	}
	return writeFile(t, filepath.Join(t.TempDir(), "broken.yaml"), string(text))
}

func (b breakage) run(t *testing.T, target string) (outcome, storedCheck) {
	storage := "files"
	if strings.Contains(b.key, "@postgres") {
		storage = "postgres"
	}
	result, stored := runGate(t, b.check, "--target", target, "--storage", storage)
	return result, stored.check(t, b.check)
}

// TestBrokenBindings breaks each binding in turn. That takes many minutes, so except in a
// self-test it breaks the resume route and a seeded sample of the rest.
func TestBrokenBindings(t *testing.T) {
	sample := rand.New(rand.NewPCG(1, 1)).Perm(len(breakages))[:2]
	for i, b := range breakages {
		if !selfTest() && b.key != "operations.resume" && !slices.Contains(sample, i) {
			continue
		}
		t.Run(b.key, func(t *testing.T) {
			t.Parallel()
			broken := b.breakProfile(t, "reference")
			operation, _, _ := strings.Cut(b.key, ".read.")
			operation = strings.TrimSuffix(operation, ".ok")
			finding, _, _ := strings.Cut(b.check, "/")
			thothcheck(t, t.TempDir(), "doctor", b.trial, "--target", broken, "--driver", driver()).want(t, 3, operation, "broken.yaml:", "try ", finding)

			if result, check := b.run(t, broken); check.Status != "inconclusive" || result.Exit != 3 {
				t.Errorf("on the correct reference %s is %s, with exit %d: %s", b.check, check.Status, result.Exit, check.Message)
			}
			if strings.HasPrefix(finding, "G") {
				return
			}
			if _, check := b.run(t, b.breakProfile(t, "reference:"+finding)); check.Status == "pass" {
				t.Errorf("%s passes on reference:%s", b.check, finding)
			}
		})
	}
}

func TestEveryOperationIsBroken(t *testing.T) {
	// No check's status depends on these.
	optional := []string{"delete", "read_setting", "save_workspace"}
	for _, verb := range profile.Verbs() {
		if !slices.Contains(optional, verb.Name) && !slices.ContainsFunc(breakages, func(b breakage) bool { return strings.Split(b.key, "@")[0] == "operations."+verb.Name }) {
			t.Errorf("no breakage covers %s", verb.Name)
		}
	}
}

func TestDoctorExcusesWhatOnlyAFixAdds(t *testing.T) {
	missing := breakage{key: "operations.add_batch"}.breakProfile(t, "reference:5.2")
	thothcheck(t, t.TempDir(), "doctor", "add_batch", "--target", missing, "--driver", driver()).want(t, 0, "the target has no batch command yet")
}

func TestDoctorTakesNoDefectForABindingError(t *testing.T) {
	thothcheck(t, t.TempDir(), "doctor", "--target", "reference:audited", "--driver", driver()).want(t, 0, "Every binding works")
}

func TestAThtThatStaysAtPhase8(t *testing.T) {
	stays := map[string]any{
		"run":  []string{"sh", "-c", `tht phase current --session "$0" --json | sed 's/"phase":"done"/"phase":"F8"/'`, "{{session}}"},
		"read": map[string]string{"phase": "$.phase"},
	}
	doctor := func(binding any) outcome {
		target := breakage{key: "operations.current_phase", value: binding}.breakProfile(t, "reference")
		return thothcheck(t, t.TempDir(), "doctor", "end_of_workflow", "--target", target, "--driver", driver())
	}
	doctor(stays).want(t, 3, "still reads as F8")
	stays["read"] = map[string]string{"phase": "$.phase", "finished": "@.number > 8"}
	doctor(stays).want(t, 0, "These bindings work")
}

func TestAPromptThatIsAnsweredOnlyAtTheEndOfTheRun(t *testing.T) {
	target := breakage{key: "stack.env.REFERENCE_HABITS", value: "prompt-waits"}.breakProfile(t, "reference")
	thothcheck(t, t.TempDir(), "doctor", "prompt", "--target", target, "--driver", driver()).want(t, 0, "These bindings work")
}

// With limits of an hour, only noticing the mistake can end these in time.
func TestDoctorStopsWaitingOnceTheAnswerIsKnown(t *testing.T) {
	for key, want := range map[string]struct {
		value       any
		trial, says string
	}{
		"stack.env.PORT": {"0", "stack", "listens on port"},
		"stack.ready":    {"/typo", "stack", "is up, but GET /typo answered 404"},
		"page.labels":    {"#typo", "page", "matches 0 elements"},
		"page.click":     {[]string{"#typo"}, "page", "nothing on the page matches"},
	} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			broken := breakage{key: key, value: want.value}.breakProfile(t, "reference")
			writeFile(t, broken, readFile(t, broken)+"timeouts: {start: 1h, settle: 1h}\n")
			thothcheck(t, t.TempDir(), "doctor", want.trial, "--target", broken, "--driver", driver()).want(t, 3, want.says)
		})
	}
}

func TestAMissingArtifactPointsAtItsPhase(t *testing.T) {
	refusesF3 := []string{"sh", "-c", `test "$1" != F3 && tht phase approve --session "$0" --phase "$1"`, "{{session}}", "{{phase}}"}
	broken := breakage{key: "recipes.approve.run", value: refusesF3}.breakProfile(t, "reference")
	result := thothcheck(t, t.TempDir(), "doctor", "complete_phase", "reviewer_select", "--target", broken, "--driver", driver())
	result.want(t, 3, "binding  operations.complete_phase@F3 at", "a guess: the phase needs an artifact", "ok    reviewer_select")
}

func TestFixRefusesWhatItCannotDoSafely(t *testing.T) {
	thothcheck(t, t.TempDir(), "doctor", "--fix", "--target", "reference").want(t, 2, "the reference's is built in")
	open := breakage{key: "stack.cut_network", value: false}.breakProfile(t, "reference")
	before := readFile(t, open)
	thothcheck(t, t.TempDir(), "doctor", "--fix", "--target", open, "--driver", "local").want(t, 2, "set stack.cut_network")
	if readFile(t, open) != before {
		t.Error("the profile has changed")
	}
}
