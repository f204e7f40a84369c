package bind

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/suites"
)

func TestTrialsComeAfterWhatTheyNeed(t *testing.T) {
	g := NewWithT(t)
	var checks []string
	for _, finding := range suites.Audit().Findings() {
		for _, check := range finding.Checks {
			checks = append(checks, check.ID)
		}
	}
	for i, next := range allTrials(suites.Audit()) {
		g.Expect(Names(suites.Audit())[:i]).To(ContainElements(next.after), next.name)
		g.Expect(next.run != nil || slices.Contains(checks, next.scene.ID)).To(BeTrue(), next.name)
	}
}

func TestNoLaneWaitsForALaterOne(t *testing.T) {
	var earlier []string
	for _, lane := range lanes(entriesOf("files", allTrials(suites.Audit()))) {
		for _, next := range lane {
			NewWithT(t).Expect(earlier).To(ContainElements(next.after), next.name)
			earlier = append(earlier, next.name)
		}
	}
}

func TestSelectingATrialBringsWhatItNeeds(t *testing.T) {
	g := NewWithT(t)
	onFiles, onPostgres, err := selectTrials(suites.Audit(), []string{"events"})
	g.Expect(err).NotTo(HaveOccurred())
	var names []string
	for _, next := range onFiles {
		names = append(names, next.name)
	}
	g.Expect(names).To(Equal([]string{"stack", "create_session", "start_runtime", "events"}))
	g.Expect(onPostgres).To(BeEmpty())
	_, _, err = selectTrials(suites.Audit(), []string{"resum"})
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
	e := &examination{suite: suites.Audit(), profile: p, out: &out}
	e.explain("resume", &thoth.BindingError{Key: "operations.resume", Problem: "no", Reply: &thoth.Reply{Status: 404, Sent: "POST /x", Got: "404 \x1b[2J"}})
	e.explain("create_session", &thoth.BindingError{Key: "operations.create_session.read.session", Reply: &thoth.Reply{OK: true, Body: `{"data": "{\"id\": 1}"}`}})
	g.Expect(out.String()).To(And(
		ContainSubstring("operations.resume at (built-in thothii):"),
		ContainSubstring("sent     POST /x"),
		ContainSubstring("http: POST /api/sessions/{{session}}/resume (a guess: the nearest route, from backend/src/routes/sessions.ts:1)"),
		ContainSubstring("blocks   4.4 6.3 G1\n"),
		ContainSubstring(`session: "$.data | $.id"`),
		Not(ContainSubstring("\x1b")),
	))
}
