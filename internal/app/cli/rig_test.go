package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/internal/app/explore"
	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

var testFindings = []catalog.Finding{
	{ID: "3.1", Severity: catalog.High, Title: "Stale cursors", Harm: "Events are lost.", Caveat: "The fix has a hole.", Checks: []catalog.Check{
		{ID: "3.1/stale-cursor", Tier: catalog.Required, Title: "replays", Stored: true}, {ID: "3.1/garbage", Tier: catalog.Hardening},
	}},
	{ID: "3.10", Severity: catalog.Low, Checks: []catalog.Check{{ID: "3.10/replay", Tier: catalog.Required, Part: "replay"}}},
	{ID: "G1", Severity: catalog.Medium, Checks: []catalog.Check{{ID: "G1/guard", Tier: catalog.Required}}},
}

const plainProfile = "name: mine\nstack: {command: [backend]}\n"

// rig runs the command line in an empty folder, over a runner that starts nothing. The tests in e2e
// use the real one.
type rig struct {
	*testing.T
	ctx context.Context
	// statuses holds those of the checks that do not pass, and said is what the target says.
	statuses map[string]verdict.Status
	said     string
	// findings come before testFindings in the catalog.
	findings []catalog.Finding
	// during is called at the end of a run, and may change its outcome.
	during   func(*runner.Outcome) error
	plans    []runner.Plan
	searches []explore.Plan
	staged   []string
}

func newRig(t *testing.T) *rig {
	t.Chdir(t.TempDir())
	t.Setenv("GITHUB_ACTIONS", "")
	r := &rig{T: t, ctx: t.Context(), statuses: map[string]verdict.Status{}, said: "it went wrong"}
	r.write(defaultProfile, plainProfile)
	return r
}

func (r *rig) write(path, content string) {
	r.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) link(to, name string) {
	r.Helper()
	if err := os.Symlink(to, name); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) results(plan runner.Plan) (results []verdict.Result) {
	for _, check := range plan.Checks {
		for i, storage := range plan.Storages {
			for repeat := 1; repeat <= plan.Repeat && (check.Stored || i == 0); repeat++ {
				result := verdict.Result{Check: check.ID, Storage: storage, Repeat: repeat, Status: verdict.Pass}
				if status, ok := r.statuses[check.ID]; ok {
					result.Status, result.Expected, result.Observed, result.Reason = status, "all well", r.said, r.said
					result.Obstacle = verdict.InBinding
				}
				result.Timeline = []evidence.Entry{{Lane: evidence.Backend, Text: r.said}}
				results = append(results, result)
			}
		}
	}
	return results
}

func (r *rig) run(_ context.Context, plan runner.Plan, hear func(runner.Event)) (outcome runner.Outcome, err error) {
	r.plans = append(r.plans, plan)
	hear(runner.Event{Secrets: []string{"hunter6"}})
	hear(runner.Event{Note: "note: " + r.said})
	outcome = runner.Outcome{Driver: "local", Results: r.results(plan)}
	for _, result := range outcome.Results {
		hear(runner.Event{Check: result.Check, Step: "step: " + r.said})
		hear(runner.Event{Result: &result})
	}
	if r.during != nil {
		err = r.during(&outcome)
	}
	return outcome, err
}

func (r *rig) explore(_ context.Context, plan explore.Plan) (outcome explore.Outcome, err error) {
	r.searches = append(r.searches, plan)
	rules, err := catalog.Select(explore.Findings(), nil, "")
	outcome.Results = r.results(runner.Plan{Checks: rules, Storages: plan.Storages, Repeat: 1})
	for _, result := range outcome.Results {
		if promise, _, _ := strings.Cut(result.Check, "/"); result.Status == verdict.Fail {
			outcome.Exploration.Violations = append(outcome.Exploration.Violations, report.Violation{Promise: promise, Check: result.Check,
				Observed: r.said, Storage: result.Storage, File: filepath.Join(plan.Dir, "found.yaml"), Scenario: scenarioText("found/it"), Reproduced: 1, Tries: 1})
		}
	}
	return outcome, err
}

var errNoDefect = errors.New("no such defect")

func (r *rig) stage(_ context.Context, target, _ string) (string, func(), error) {
	if strings.Contains(target, "G1") {
		return "", nil, fmt.Errorf("%s: %w", target, errNoDefect)
	}
	r.staged = append(r.staged, target)
	r.write("staged.yaml", strings.Replace(plainProfile, "mine", target, 1))
	return "staged.yaml", func() { _ = os.Remove("staged.yaml") }, nil
}

func (r *rig) app(output io.Writer) *App {
	return &App{
		Version: "v1.2.3", Findings: slices.Concat(r.findings, testFindings), Stdout: output, Stderr: output,
		Explore: r.explore, Run: r.run, Count: func(plan runner.Plan) int { return len(r.results(plan)) },
		Stage: r.stage, ErrUnknownDefect: errNoDefect, IsReference: func(name string) bool { return strings.HasPrefix(name, referenceName) },
	}
}

// want runs a command line, and checks its exit code and that its output has each of the texts.
func (r *rig) want(line string, exit int, texts ...string) string {
	r.Helper()
	var output strings.Builder
	if got := r.app(&output).Main(r.ctx, append([]string{}, strings.Fields(line)...)); got != exit {
		r.Errorf("%s: exit %d, want %d:\n%s", line, got, exit, &output)
	}
	for _, text := range texts {
		if !strings.Contains(output.String(), text) {
			r.Errorf("%s: the output lacks %q:\n%s", line, text, &output)
		}
	}
	return output.String()
}

// files joins the files that match a pattern.
func (r *rig) files(pattern string) (all string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			r.Fatal(err)
		}
		all += string(content)
	}
	return all
}

func (r *rig) git(args ...string) string {
	r.Helper()
	output, err := exec.CommandContext(r.Context(), "git", append([]string{"-c", "user.name=t", "-c", "user.email=t@localhost"}, args...)...).CombinedOutput()
	if err != nil {
		r.Fatalf("%v: %s", err, output)
	}
	return strings.TrimSpace(string(output))
}
