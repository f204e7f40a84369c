package bind

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

func TestDraftFollowsAComposeFile(t *testing.T) {
	t.Setenv("NODE_VERSION", "from-this-machine")
	g := NewWithT(t)
	p, text, _ := drafted(t, "app", map[string]string{
		".env": "LEVEL=error",
		"deploy/compose.yaml": "\ufeff" + `version: "3.9"
x-env: &env {LOG_LEVEL: "${LEVEL:-info}"}
services:
  db: {image: postgres:16}
  cache: {image: redis}
  ui: {build: ../frontend, ports: ["3000:80"]}
  api:
    build: {context: .., dockerfile: docker/Main, target: runtime, args: {NODE: "${NODE_VERSION:-22}", NPM_TOKEN: hunter2}}
    env_file: absent.env
    ports: ["${PUBLISHED:-80}:8787"]
    volumes: ["state:/var/thoth"]
    environment:
      <<: *env
      THOTH_PORT: 8787
      DWH_PORT: 5432
      DWH_HOST: warehouse.example
      DWH_PASSWORD: ${DWH_PASSWORD:?set it}
      STATE: /var/thoth
volumes: {state: {}}
`,
		"docker/Main": "FROM python AS base\nENV APP=/srv/thoth\nWORKDIR $APP\nFROM node AS build\nWORKDIR /elsewhere\nCOPY . .\n" +
			"FROM base AS runtime\nCOPY --from=build /src/backend/dist ./backend/dist\nCOPY --link --from=build /opt/venv /opt/venv\nWORKDIR backend\n" +
			"FROM runtime AS tests\nCOPY . /tests",
		"frontend/Dockerfile": "FROM nginx", "backend/package.json": "{}",
		"examples/compose.yaml": "services: {backend: {image: example}}", "test-fixtures/backend/Dockerfile": "FROM fixture",
	})
	g.Expect(p.Stack).To(And(HaveField("Dockerfile", "docker/Main"), HaveField("BuildStage", "runtime"), HaveField("Root", "/srv/thoth"),
		HaveField("BuildArgs", map[string]string{"NODE": "22"}), HaveField("BuildContext", "")), text)
	g.Expect(p.Stack.Shims["tht"]).To(Equal(profile.Shim{By: "replace", Path: "/opt/venv/bin/tht"}))
	g.Expect(p.Stack.Env).To(And(HaveKeyWithValue("THOTH_PORT", "{{port}}"), HaveKeyWithValue("STATE", "{{data}}"), HaveKeyWithValue("LOG_LEVEL", "info"),
		Not(HaveKey(HavePrefix("DWH")))))
	g.Expect(p.Services["frontend"]).To(And(HaveField("Dockerfile", "frontend/Dockerfile"), HaveField("BuildContext", "frontend"), HaveField("Port", 80)))
	g.Expect(text).To(And(ContainSubstring("DWH_HOST"), ContainSubstring("cache, db"), Not(MatchRegexp("hunter2|warehouse.example|fixture"))))
}

func TestDraftTakesAComposeCommandOnlyWhenItIsWhole(t *testing.T) {
	for dockerfile, want := range map[string][]string{"FROM node": {"node", "a.js", "80"}, "FROM node\nENTRYPOINT [\"tini\"]": nil} {
		p, text, _ := drafted(t, "app", map[string]string{"Dockerfile": dockerfile, "compose.yml": `services: {web: {build: ., command: "node 'a.js' 80"}}`})
		NewWithT(t).Expect(p.Stack.Command).To(Equal(want), text)
	}
}

func TestABrokenComposeFileIsNamedAndPassedOver(t *testing.T) {
	for _, compose := range []string{"", "services: [", "services: {api: {ports: 7}}"} {
		p, _, summary := drafted(t, "app", map[string]string{"compose.yaml": compose, "backend/a": "",
			"Dockerfile": "FROM node\nCOPY . /app\nWORKDIR /app/backend\nRUN python3 -m venv --copies ../.venv && true"})
		NewWithT(t).Expect(summary.Missing).To(ContainElement(ContainSubstring("compose.yaml")))
		NewWithT(t).Expect([]string{p.Stack.Dockerfile, p.Stack.Root, p.Stack.Shims["tht"].Path}).To(Equal([]string{"Dockerfile", "/app", "/app/.venv/bin/tht"}))
	}
}

func TestDraftFindsTheCheckoutsVirtualenv(t *testing.T) {
	p, _, _ := drafted(t, "app", map[string]string{"harness/env/pyvenv.cfg": "", "harness/env/bin/tht": "", "harness/env/lib/Dockerfile": ""})
	NewWithT(t).Expect(p.Stack).To(And(HaveField("Dockerfile", ""), HaveField("Shims", HaveKeyWithValue("tht", HaveField("Path", "harness/env/bin/tht")))))
}

func TestDraftShimsThePiThatAPackageInstalls(t *testing.T) {
	for section, want := range map[string]string{"dependencies": "harness/node_modules/.bin/pi", "devDependencies": ""} {
		p, text, _ := drafted(t, "app", map[string]string{"Dockerfile": "FROM node", "package.json": "{",
			"harness/package.json": `{"` + section + `": {"@earendil-works/pi-coding-agent": "0.80.10"}}`})
		NewWithT(t).Expect(p.Stack.Shims["pi"].Path).To(Equal(want), text)
	}
}

func TestMountedRoutesAreLeftToAnExperiment(t *testing.T) {
	g := NewWithT(t)
	p, text, summary := drafted(t, "app", map[string]string{
		"backend/src/config.ts": `export const API = process.env.BASE ?? "/api"`,
		"backend/src/app.ts": strings.ReplaceAll(`app.use(~${API}/v1~, auth(), v1); app.use("/admin", admin)
			app.register(plugin, { prefix: API }); app.get(API + "/health", ok)`, "~", "`"),
		"backend/src/routes/index.ts":    `router.use("/sessions", sessionRoutes(deps)); admin.get("/users", u); fastify.put("/settings", save)`,
		"backend/src/routes/sessions.ts": `r.post("/", create); r.post("/:id/resume", resume)`,
		"backend/src/routes/search.ts":   "export function search(app, base = '/find') { app.get(`${base}/pack`, pack) }",
		"backend/src/__mocks__/app.ts":   `app.get("/mock", m)`,
	})
	g.Expect(p.Inherited("operations.save_setting.http")).To(BeTrue(), text)
	g.Expect(summary.Missing).To(ContainElement("the whole path of each route"))
	g.Expect(text).To(MatchRegexp(`ready: /health .*TODO`))
	g.Expect(readSource(p).routes).To(And(Not(ContainElement("GET /mock")), ContainElements("GET /api/health", "POST /api/v1/sessions",
		"POST /api/v1/sessions/{{session}}/resume", "GET /admin/users", "PUT /api/settings", "GET /find/pack")))
}

func TestDraftFindsVariablesAndToolsThatAHelperRegisters(t *testing.T) {
	g := NewWithT(t)
	p, text, _ := drafted(t, "app", map[string]string{
		"Dockerfile": "FROM node",
		"backend/src/server.ts": `import { metaRouter } from "./routes/meta.js";
app.use(metaRouter); app.use("/assets", express.static(page));
const settings = [env.APP_PROVIDER, env.APP_MODEL, env.EMBED_MODEL, env.APP_DATA_DIR];`,
		"backend/src/routes/meta.ts":     `metaRouter.get("/health", ok); metaRouter.get("/phases", meta);`,
		"harness/.pi/extensions/gate.js": "const tool = (name, label) => pi.registerTool({ name, label });\ntool(\"reviewer_decide\", \"Decide\");",
	})
	g.Expect(p.Stack.Ready).To(Equal("/health"))
	g.Expect(p.Operations["workflow_meta"].HTTP).To(Equal("GET /phases"))
	g.Expect(p.Protected.Gate).To(Equal("harness/.pi/extensions/gate.js"))
	g.Expect(p.Stack.Env).To(And(HaveKeyWithValue("APP_PROVIDER", "{{model.provider}}"), HaveKeyWithValue("APP_MODEL", "{{model.id}}"),
		HaveKeyWithValue("APP_DATA_DIR", "{{data}}"), Not(HaveKey("EMBED_MODEL"))), text)
}

func TestADraftThatFoundNothingKeepsTheBase(t *testing.T) {
	p, text, _ := drafted(t, "app", map[string]string{"Dockerfile": "FROM node"})
	NewWithT(t).Expect(p).To(And(HaveField("Operations", HaveKey("resume")), HaveField("Workflow.File", "harness/workflow.yaml")), text)
}
