package bind

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

func TestNoDatabaseOrWorkerIsTakenForTheBackend(t *testing.T) {
	const right = "{build: ., environment: {LOG_LEVEL: debug}}"
	for services, isSure := range map[string]bool{
		`thoth-pgvector: {image: pgvector/pgvector, command: [postgres]}, thoth-server: ` + right:            true,
		`thoth-store: {image: "qdrant/qdrant"}, thoth: ` + right:                                             true,
		`backend-db: {build: .}, backend-worker: {build: .}, main: ` + right:                                 true,
		`app: {build: ., command: [node, worker.js]}, http: ` + right:                                        true,
		`agent: {build: .}, thoth-api: ` + right:                                                             true,
		`embedding-server: {build: .}, backend: ` + right:                                                    true,
		`api: {build: ., command: "sh -c 'migrate && serve'", ports: [80], environment: {LOG_LEVEL: debug}}`: true,
		`alpha: ` + right + `, beta: {build: .}`:                                                             false,
		`app: ` + right + `, model-server: {build: .}`:                                                       false,
	} {
		p, text, _ := drafted(t, "app", map[string]string{"Dockerfile": plainImage, "compose.yaml": "services: {" + services + "}"})
		NewWithT(t).Expect(p.Stack.Env).To(HaveKeyWithValue("LOG_LEVEL", "debug"), text)
		NewWithT(t).Expect(strings.Contains(text, "TODO that it is the backend is a guess")).To(Equal(!isSure), text)
	}
}

func TestAnUnsetVariableCostsOnlyItsOwnLine(t *testing.T) {
	for _, line := range []string{
		`volumes: ["${UNSET}:/app/workspaces"]`, `volumes: [{type: bind, source: "$UNSET", target: /w}]`, `ports: ["${UNSET}:${UNSET}"]`,
		`ports: ["${UNSET:?set it}:80", "81:81"]`, `cpus: ${UNSET}`, `read_only: ${UNSET}`, `env_file: ${UNSET}`, `image: app:${UNSET}`,
		`healthcheck: {retries: "${UNSET}", interval: "${UNSET}"}`, `volumes: ["./keys.txt:${UNSET}"]`,
	} {
		p, text, _ := drafted(t, "app", map[string]string{"Dockerfile": "FROM nginx", "docker/core": plainImage,
			"keys.txt": "", "compose.yaml": `
secrets: {key: {file: "${KEY_FILE}"}}
services:
  backend:
    build: {context: ., dockerfile: docker/core}
    environment: {CACHE_DIR: "${BASE}/cache", LOG_LEVEL: info}
    ` + line})
		g := NewWithT(t)
		g.Expect(p.Stack).To(And(HaveField("Dockerfile", "docker/core"), HaveField("Env", HaveKeyWithValue("LOG_LEVEL", "info"))), text)
		g.Expect(text).To(And(MatchRegexp(`TODO compose.yaml gives .*\n.*KEY_FILE, UNSET\n`), MatchRegexp(`not copied:\n.*CACHE_DIR\n`)))
		g.Expect(strings.Contains(text, "- keys.txt")).To(Equal(strings.Contains(line, "keys.txt")), text)
	}
}

func TestOnlyTheTargetsOwnFoldersTellTheRoot(t *testing.T) {
	for copies, want := range map[string]string{
		"COPY launch.sh /\nWORKDIR /app\nCOPY backend ./backend":                     "",
		"COPY scripts /scripts\nWORKDIR /app\nCOPY backend ./backend":                "",
		"COPY scripts/ /scripts/\nWORKDIR /app\nCOPY --from=build /out .":            "",
		"COPY scripts /scripts\nCOPY backend /srv/backend\nWORKDIR /srv/backend":     "/srv",
		"COPY backend /backend\nCOPY harness /harness\nWORKDIR /backend":             "/",
		"COPY harness /opt/harness\nCOPY backend /srv/backend\nWORKDIR /srv/backend": "TODO",
	} {
		files := map[string]string{"Dockerfile": "FROM node\n" + copies, "launch.sh": "", "scripts/a.sh": "",
			"backend/a.js": "", "harness/a.py": ""}
		p, text, _ := drafted(t, "app", files)
		if strings.Contains(text, "TODO the Dockerfile puts") {
			p.Stack.Root += "TODO"
		}
		NewWithT(t).Expect(p.Stack.Root).To(Equal(want), copies)
	}
}

func TestDraftFindsTheImagesVirtualenv(t *testing.T) {
	for lines, want := range map[string]string{
		"RUN uv sync --frozen":                             "/app/.venv/bin/tht",
		"RUN cd harness && uv sync":                        "/app/harness/.venv/bin/tht",
		"RUN uv sync --project /app/harness":               "/app/harness/.venv/bin/tht",
		"RUN uv --directory harness sync":                  "/app/harness/.venv/bin/tht",
		"RUN uv venv --python 3.12 && uv pip install .":    "/app/.venv/bin/tht",
		"RUN uv venv --python 3.12 /opt/py":                "/opt/py/bin/tht",
		"ENV UV_PROJECT_ENVIRONMENT=/opt/py\nRUN uv sync":  "/opt/py/bin/tht",
		"ENV PATH=/srv/.venv/bin:$PATH":                    "/srv/.venv/bin/tht",
		"RUN cd harness && python3 -m venv env":            "/app/harness/env/bin/tht",
		"RUN pip install virtualenv wheel":                 "",
		"RUN apt-get install python3-venv git && uv build": "",
	} {
		p, _, _ := drafted(t, "app", map[string]string{"Dockerfile": plainImage + lines})
		NewWithT(t).Expect(p.Stack.Shims["tht"].Path).To(Equal(want), lines)
	}
}

func TestDraftFindsWherePiIsInstalledAndHowItIsStarted(t *testing.T) {
	const pi, hoisting = "@earendil-works/pi-coding-agent", `{"workspaces": ["back*"]}`
	hoisted := profile.Shim{By: "replace", Path: "node_modules/.bin/pi"}
	nested := profile.Shim{By: "replace", Path: "backend/node_modules/.bin/pi"}
	for _, c := range []struct {
		files map[string]string
		want  profile.Shim
	}{
		{map[string]string{"package.json": hoisting}, hoisted},
		{map[string]string{"package.json": `{"workspaces": {"packages": ["backend"]}}`}, hoisted},
		{map[string]string{"package.json": `{"workspaces": ["frontend"]}`}, nested},
		{map[string]string{"package.json": hoisting, "pnpm-lock.yaml": ""}, nested},
		{map[string]string{"package.json": hoisting, "package-lock.json": `{"packages": {"backend/node_modules/` + pi + `": {}}}`}, nested},
		{map[string]string{"package.json": hoisting, "backend/pi.js": `import.meta.resolve("` + pi + `/rpc-entry")`},
			profile.Shim{Interpreter: "node", Path: "node_modules/" + pi + "/dist/rpc-entry.js"}},
	} {
		c.files["backend/package.json"] = `{"dependencies": {"` + pi + `": "0.80.10"}}`
		p, text, _ := drafted(t, "app", c.files)
		NewWithT(t).Expect(p.Stack.Shims["pi"]).To(Equal(c.want), text)
	}
}

func TestNoRouteIsBoundOnADoubt(t *testing.T) {
	const routes = `router.post("/sessions", create); router.post("/projects/:project/export/preview", p); router.put("/admin/settings", s)`
	for setUp, isWhole := range map[string]bool{
		"addRoutes(app)": true, `app.use("/api", api); addRoutes(api)`: false, "app.use(config.base, api)": false,
		"app.register(routes, {prefix})": false, `new Hono().basePath("/api")`: false,
	} {
		p, text, _ := drafted(t, "app", map[string]string{"backend/index.js": setUp, "backend/endpoints/sessions/index.js": routes})
		g := NewWithT(t)
		g.Expect(p.Inherited("operations.start_session.http")).To(Equal(!isWhole), text)
		g.Expect([]bool{p.Inherited("operations.preview.http"), p.Inherited("operations.save_setting.http")}).To(HaveEach(true), text)
	}
}

func TestDraftReadsAHealthcheck(t *testing.T) {
	const image = plainImage + "HEALTHCHECK --start-period=2m CMD wget -qO- http://127.0.0.1:$PORT/up || exit 1"
	for check, want := range map[string][]any{
		"{}": {"/up", 2 * time.Minute},
		`{test: [CMD, curl, -f, "http://localhost:${PORT}/api/v1/alive?key=hunter2"], start_period: 15m, retries: 30, interval: 10s}`: {
			"/api/v1/alive", 20 * time.Minute},
		`{test: "curl http://localhost/hunter2", start_period: 5s}`: {"/health", time.Minute},
	} {
		compose := "services: {api: {build: ., healthcheck: " + check + "}}"
		p, text, _ := drafted(t, "app", map[string]string{"Dockerfile": image, "compose.yaml": compose})
		NewWithT(t).Expect([]any{p.Stack.Ready, p.Timeouts.Start.Duration}).To(Equal(want), text)
		NewWithT(t).Expect(text).NotTo(ContainSubstring("hunter2"))
	}
}

func TestVendoredScriptsArePassedOver(t *testing.T) {
	const script = `app.get("/theirs", process.env.THEIRS);`
	_, text, _ := drafted(t, "app", map[string]string{"backend/static/js/app.js": script, "backend/vendor/router.js": script,
		"backend/router.min.js": script, "backend/app.js": strings.Repeat(script, 1000)})
	NewWithT(t).Expect(strings.ToLower(text)).NotTo(ContainSubstring("theirs"))
}
