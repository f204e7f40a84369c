package bind

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
	"github.com/thothcheck/thothcheck/internal/scenario"
	"github.com/thothcheck/thothcheck/internal/verdict"
	"github.com/thothcheck/thothcheck/suites"
)

func TestARowComesAfterWhatItNeeds(t *testing.T) {
	g := NewWithT(t)
	var earlier []op.Name
	for _, r := range doctorRows(suites.Audit()) {
		g.Expect(earlier).To(ContainElements(r.needs), string(r.name))
		g.Expect(earlier).NotTo(ContainElement(r.name))
		g.Expect(r.proof != nil).NotTo(Equal(r.scene.ID != ""), string(r.name))
		earlier = append(earlier, r.name)
	}
}

func TestAScenarioThatWouldGoUnjudgedIsShown(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	text := "extends: thothii\nstack: {image: x}\noperations:\n  read_setting: null\n  list_sessions: null\n"
	g.Expect(os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(text), 0o644)).To(Succeed())
	p, err := profile.Load(filepath.Join(dir, "p.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	var out strings.Builder
	e := &examination{profile: p, Options: Options{Suite: suites.Audit(), Out: &out, Scenarios: []scenario.Scenario{
		{ID: "team/settings", Steps: []scenario.Step{{Verb: "save_setting"},
			{Verb: "together", Steps: []scenario.Step{{Verb: "read_setting"}}}}},
		{ID: "team/own", Steps: []scenario.Step{{Verb: "list"}, {Verb: "do", Args: scenario.Args{Operation: "export"}}}},
		{ID: "team/bound", Steps: []scenario.Step{{Verb: "start"}, {Verb: "do", Args: scenario.Args{Operation: "ledger"}}}},
	}}}
	e.examineScenarios()
	g.Expect(e.problems).To(Equal(3), out.String())
	g.Expect(out.String()).To(And(
		MatchRegexp(`FAIL +team/settings .*unjudged.*\n +binding +operations.read_setting at .*p.yaml:3\n.*\n +blocks +team/settings\n`),
		ContainSubstring("operations.list_sessions at"), ContainSubstring("operations.export at"), MatchRegexp(`ok +team/bound`),
	))
}

func TestEachCaseThatWouldGoUnjudgedIsShown(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	e := &examination{profile: &profile.Profile{}, Options: Options{Suite: suites.Audit(), Out: &out}}
	scene := trialsOn("files", []row{{name: "page", scene: catalog.Check{ID: "2.1/labels"}}}, nil)[0]
	scene.rehearsed(verdict.Result{Status: verdict.Inconclusive, Rows: []verdict.Row{
		{Name: "plain", Status: verdict.Pass},
		{Name: "wide", Status: verdict.Inconclusive, Reason: "no table was sent", LookAt: "p.yaml:7"},
		{Name: "late", Status: verdict.Inconclusive, Reason: "it came too soon"},
	}}, &thoth.BindingError{Key: "page.click", Problem: "no table was sent"})
	close(scene.done)
	e.report(t.Context(), []*trial{scene})

	g.Expect(e.conclude()).To(BeFalse())
	g.Expect(scene.blocks).To(BeFalse())
	g.Expect(out.String()).To(And(
		MatchRegexp(`unjudged 2.1/labels, case "wide": no table was sent\n +look at +p.yaml:7\n +unjudged 2.1/labels, case "late"`),
		ContainSubstring("unjudged: 2."), Not(ContainSubstring("plain")),
	))
}

func TestSelectingATrialBringsWhatItNeeds(t *testing.T) {
	g := NewWithT(t)
	trials, err := selectTrials(suites.Audit(), []string{"events"})
	g.Expect(err).NotTo(HaveOccurred())
	var names []string
	for _, next := range trials {
		names = append(names, string(next.name))
	}
	g.Expect(names).To(Equal([]string{"stack", "create_session", "start_runtime", "events"}))
	g.Expect(mapped(trials, func(t *trial) string { return t.storage })).To(HaveEach("files"))
	_, err = selectTrials(suites.Audit(), []string{"resum"})
	g.Expect(err).To(MatchError(ContainSubstring(`the nearest name is "resume"`)))
}

func TestExplainShowsTheExchangeAndACorrection(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.MkdirAll(filepath.Join(dir, "backend/src/routes"), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "backend/src/routes/sessions.ts"), []byte(`app.post("/api/sessions/:id/resume", go)`), 0o644)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "p.yaml"), []byte("extends: thothii\nstack: {image: x}\n"), 0o644)).To(Succeed())
	p, err := profile.Load(filepath.Join(dir, "p.yaml"))
	g.Expect(err).NotTo(HaveOccurred())

	var out strings.Builder
	e := &examination{profile: p, Options: Options{Suite: suites.Audit(), Out: &out}}
	e.explain("resume", &thoth.BindingError{Key: "operations.resume", Problem: "no", Reply: &thoth.Reply{Status: 404, Sent: "POST /x", Got: "404 \x1b[2J"}})
	e.explain("create_session", &thoth.BindingError{Key: "operations.create_session.read.session", Reply: &thoth.Reply{OK: true, Body: `{"data": "{\"id\": 1}"}`}})
	g.Expect(out.String()).To(And(
		ContainSubstring("operations.resume at (built-in thothii):"),
		ContainSubstring("sent     POST /x"),
		ContainSubstring("http: POST /api/sessions/{{session}}/resume (a guess: the nearest route, from backend/src/routes/sessions.ts:1)"),
		MatchRegexp(`blocks .* 4.4 6.3 G1\n`),
		ContainSubstring(`session: "$.data | $.id"`),
		Not(ContainSubstring("\x1b")),
	))
}

func TestNoHintLeadsToASkippedFinding(t *testing.T) {
	g := NewWithT(t)
	var table []advice
	tree, err := yamlfile.Parse("advice.yaml", adviceTable)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yamlfile.Decode(tree, &table)).To(Succeed())
	for _, a := range table {
		for _, pattern := range []string{a.Key, a.Step, a.Got, a.Problem} {
			g.Expect(regexp.Compile(pattern)).Error().To(Succeed())
		}
		g.Expect(strings.Replace(a.Try, "list unarchive under lacks", "", 1)).NotTo(Or(BeEmpty(), ContainSubstring("lacks")))
	}
	p, draft, _ := drafted(t, "app", map[string]string{"Dockerfile": "FROM node"})
	g.Expect(draft).NotTo(ContainSubstring("lacks"))
	e := &examination{profile: p}
	g.Expect(e.correction(&thoth.BindingError{Key: "operations.ollama", Reply: &thoth.Reply{Status: 404}})).
		To(And(HavePrefix("compare the method and the path"), ContainSubstring("such as the start of a session, bind that request")))
}
