package bind

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

var madeUp = map[string]string{
	"docker/frontend.Dockerfile": "FROM nginx",
	"docker/backend.Dockerfile":  "FROM node",
	"backend/src/config.ts":      `const port = process.env.PORT, bin = env["THT_BIN"]`,
	"backend/src/app.ts":         `app.get("/api/healthz", async () => ({ok: true}))`,
	"backend/src/routes/sessions.ts": "// app.post('/old/:id/resume', gone)\r\n" + `
		app.post<{ Params: { id: string }; Body: Array<string> }>(
			"/api/sessions/:id/resume", async (req) => cache.get("/not/a/route"))
		router.get('/api/sessions/:sessionId/stream', stream)
		app.route({ method: "POST", url: "/api/sessions", handler: create })
		app.post("/api/sessions/:id/answer", one); app.post("/api/sessions/:id/reply", other)
		app.get("/api/search", search); app.get("/api/me", me)`,
	"backend/src/routes/sessions.test.ts": `app.post("/fake/:id/resume", fake)`,
	"node_modules/x/Dockerfile":           "FROM scratch",
	"engine/pyproject.toml":               "[project]\nname = 'x'\n\n[project.scripts]\nother = 'a:b'\ntht = 'tht.cli:app'\n",
	"tools/pyproject.toml":                "[project.scripts]\nother = 'a:b'\n[tool.x]\ntht = 1\n",
	"engine/workflow.yaml":                "phases:\n  - {id: F1, name: \"one\\nextends: evil\"}\n  - {id: F4, name: schema_linking}\n",
	"engine/workspaces/production.yml":    "",
	"engine/.pi/skills/work/SKILL.md":     "",
	"engine/.pi/extensions/gate.js": `pi.registerTool({ label: "Decide", name: "reviewer_decide", execute })
		pi.registerTool({
			name: 'reviewer_choose' })`,
}

// drafted runs Init on a checkout of those files, and loads the result.
func drafted(t *testing.T, folder string, files map[string]string) (*profile.Profile, string, Summary) {
	t.Helper()
	t.Chdir(t.TempDir())
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(folder, tree); err != nil {
		t.Fatal(err)
	}
	summary, err := Init("thothcheck.yaml", folder)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile("thothcheck.yaml")
	p, err := profile.Load("thothcheck.yaml")
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	if files, err := p.ScenarioFiles(); err != nil || len(files) != 1 {
		t.Errorf("the profile's checks are %q, and not the journey: %v", files, err)
	}
	if want, _ := filepath.Abs(folder); p.Checkout != want {
		t.Errorf("the checkout is %q, want %q", p.Checkout, want)
	}
	return p, string(text), summary
}

func TestItBindsWhatItFinds(t *testing.T) {
	p, text, summary := drafted(t, "ThothII", madeUp)
	for _, c := range [][2]string{
		{p.Stack.Dockerfile, "docker/backend.Dockerfile"},
		{p.Stack.Ready, "/api/healthz"},
		{p.Operations["resume"].HTTP, "POST /api/sessions/{{session}}/resume"},
		{p.Operations["resume"].Read["already_active"], "$.alreadyActive"},
		{p.Operations["events"].HTTP, "GET /api/sessions/{{session}}/stream"},
		{p.Operations["start_session"].HTTP, "POST /api/sessions"},
		{p.Operations["search"].HTTP, "GET /api/search"},
		{p.Operations["reopen"].Dir, "engine"},
		{p.Stack.Hide[len(p.Stack.Hide)-1], "engine/workspaces/**/*.yml"},
		{p.Lint.Dir, "engine"},
		{p.Workflow.File, "engine/workflow.yaml"},
		{p.Workflow.Skill, "engine/.pi/skills/work/SKILL.md"},
		{p.Protected.Gate, "engine/.pi/extensions/gate.js"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
	if !p.Inherited("operations.answer.http") || !slices.Contains(summary.Missing, "one evident route for answer") {
		t.Error("one of two likely routes was chosen without a word")
	}
	for _, want := range []string{"sessions.ts:3", "PORT, THT_BIN", "/api/me", "reviewer_decide, reviewer_choose"} {
		if !strings.Contains(text, want) {
			t.Errorf("the profile lacks %q", want)
		}
	}
	if strings.Contains(text, "/not/a/route") {
		t.Error("a map look-up was taken for a route")
	}
}

func TestAnEmptyCheckoutGivesAProfileThatLoads(t *testing.T) {
	for _, folder := range []string{".", "null", "3.10", `it's: "odd" #1 ${HOME}`} {
		_, text, summary := drafted(t, folder, map[string]string{"README.md": ""})
		if len(summary.Found) > 0 || len(summary.Missing) < 5 || strings.Count(text, "TODO not found") != len(summary.Missing) {
			t.Errorf("%+v\n%s", summary, text)
		}
	}
}

func TestItRefusesAndLosesNothing(t *testing.T) {
	_, before, _ := drafted(t, "ThothII", madeUp)
	if _, err := Init("thothcheck.yaml", "."); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("got %v", err)
	}
	if after, _ := os.ReadFile("thothcheck.yaml"); string(after) != before {
		t.Error("the profile was overwritten")
	}
	if err := os.Symlink("elsewhere.yaml", "link.yaml"); err != nil {
		t.Fatal(err)
	}
	if _, err := Init("link.yaml", "."); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("a link that leads nowhere gave %v", err)
	}
	if _, err := Init("other.yaml", "missing"); err == nil || !strings.Contains(err.Error(), "missing is not a folder") {
		t.Errorf("got %v", err)
	}
}

func TestDraftFindsThePortVariable(t *testing.T) {
	p, text, _ := drafted(t, "app", map[string]string{"backend/src/app.js": `listen(process.env.THOTH_PORT, process.env.PG_PORT)`})
	if p.Stack.Env["THOTH_PORT"] != "{{port}}" {
		t.Errorf("the draft is:\n%s", text)
	}
}
