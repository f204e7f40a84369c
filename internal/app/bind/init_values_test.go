package bind

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
)

const plainImage = "FROM node:22\nWORKDIR /app\nCOPY . .\n"

func TestADraftHoldsNoCredentialAndNoRealPath(t *testing.T) {
	const dsn = "postgresql://report:hunter2@dwh.example.invalid/sales"
	for _, lines := range []string{
		`build: {context: ., args: {DATABASE_URL: "` + dsn + `", LICENCE: hunter2, SEED: /srv/real/dump, MAXMIND: "48151623"}}`,
		`command: [node, server.js, --warehouse, "` + dsn + `"]`,
		`command: [node, server.js, "--warehouse=` + dsn + `", -phunter2, hunter2, /srv/real/x, ../real]`,
		`command: node server.js --password 481 --pin=481 --token run --sessions /srv/real/sessions`,
		`entrypoint: [sh, -c, "PGPASSWORD=hunter2 node server.js"]`,
		`environment: {DWH_PWD: "48151623", ACCOUNT: 48151623, DB_PIN: 481, DWH: dwh.example.invalid, IP: 10.48.151.6}`,
		`environment: {HOOK: /real/hunter2, SESSIONS_DIR: /srv/real/sessions, OUT: "${OUT:-/srv/real/out}", PATH: "/srv/real:/bin"}`,
		`environment: ["` + dsn + `", "PASSWORD: hunter2"]`,
		`environment: {BROKEN: "hunter2${"}`,
		`ports: ["` + dsn + `"]`,
		`volumes: ["/srv/real:/a:hunter2:b:c"]`,
		`image: "report:hunter2@registry.example.invalid/app"`,
		`build: {context: /srv/real, dockerfile: Dockerfile}`,
		`env_file: /srv/real/app.env`,
	} {
		for _, name := range []string{"backend", "frontend"} {
			compose := "services:\n  " + name + ":\n    " + lines + "\n"
			if !matches(`^(build|image)`, lines) {
				compose += "    build: .\n"
			}
			_, text, summary := drafted(t, "app", map[string]string{"compose.yaml": compose,
				"Dockerfile": plainImage + "ARG TOKEN=hunter2\nENV DSN=" + dsn + " DATA_DIR=/srv/real/data"})
			NewWithT(t).Expect(fmt.Sprint(text, summary)).NotTo(MatchRegexp(`hunter2|481|151|example\.invalid|/real`), lines)
		}
	}
}

func TestADraftGivesTheStacksOwnValuesInTheirPlace(t *testing.T) {
	g := NewWithT(t)
	p, text, _ := drafted(t, "app", map[string]string{
		"Dockerfile": plainImage + "ENV UPLOADS=/uploads/new HOME=/home/app\nVOLUME /uploads", "harness/tht/cli.py": "",
		"compose.yaml": `
services:
  thoth-pgvector: {image: pgvector/pgvector}
  thoth-server:
    build: {context: ., args: {PI_VERSION: 0.80.10, BASE_IMAGE: "node:22-slim"}}
    command: node dist/server.js --port 80 --host=0.0.0.0 --cache /mnt/cache
    environment: {SESSIONS: /srv/thoth/sessions, INDEX_FILE: /var/index/main.db, HARNESS: /app/harness, THT_TIMEOUT_MS: 60000}
    volumes: ["/srv/thoth/sessions:/srv/thoth/sessions", "index:/var/index", "./harness:/app/harness", "${UNSET}:/other"]
volumes: {index: {}}`})
	g.Expect(p.Stack.BuildArgs).To(Equal(map[string]string{"PI_VERSION": "0.80.10", "BASE_IMAGE": "node:22-slim"}), text)
	g.Expect(p.Stack.Command).To(HaveExactElements("node", "dist/server.js", "--port", "{{port}}", "--host={{listen}}",
		"--cache", "{{data}}/cache"))
	for name, want := range map[string]string{
		"SESSIONS": "{{data}}/sessions", "INDEX_FILE": "{{data}}/index/main.db", "UPLOADS": "{{data}}/uploads/new",
		"HARNESS": "{{root}}/harness", "THT_TIMEOUT_MS": "60000", "HOME": "",
	} {
		g.Expect(p.Stack.Env[name]).To(Equal(want), name)
	}
	g.Expect(p.Stack.Files).To(HaveKey("{{data}}/index/.keep"))
}

func TestADraftHidesWhatAComposeFileMarksAsSecretOrLocal(t *testing.T) {
	files := map[string]string{
		"compose.yaml": `
include: [{path: [deploy/more.yaml]}]
services:
  backend:
    build: .
    env_file: [deploy/server.vars, {path: absent, required: false}]
    volumes: ["./settings.yml.local:/app/s.yml:ro", "./backend:/app/backend", ".:/src", "./store:/store", "./config.js:/app/config.js",
      "./harness/workflow.yaml:/app/harness/workflow.yaml"]
secrets: {warehouse: {file: "deploy/[a] secret.txt"}, other: {environment: X}}
configs: {app: {file: deploy/app.ini}}`,
		"compose.ci.yaml":       "services: {backend: {env_file: [ci.vars], volumes: [./backend:/b], unknown: [",
		"compose.override.yaml": "services: {backend: {env_file: override.vars}}",
		"deploy/more.yaml":      "services: {job: {image: x, volumes: [{type: bind, source: ./job.toml, target: /job.toml}]}}",
	}
	kept := []string{"Dockerfile", "backend/server.js", "backend/labels.json", "harness/workflow.yaml"}
	for _, name := range append([]string{"deploy/server.vars", "settings.yml.local", "store/1/rows.csv", "config.js", "deploy/[a] secret.txt",
		"deploy/app.ini", "override.vars", "deploy/job.toml", "deploy/workspaces/clinic/workspace.yaml", "prod.env", "ci.vars"}, kept...) {
		files[name] = plainImage
	}
	p, text, _ := drafted(t, "app", files)
	checkout, _ := filepath.EvalSymlinks(p.Checkout)
	found, err := hide.Find(t.Context(), checkout, p.Stack.Hide)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	var left []string
	for name := range files {
		if !hide.Within(filepath.Join(checkout, name), found.Hidden...) {
			left = append(left, name)
		}
	}
	NewWithT(t).Expect(left).To(ConsistOf(kept), text)
}

func TestADraftBuildsWhatIsRunFromBuiltOutput(t *testing.T) {
	const built, page = `{"scripts": {"start": "node dist/server.js", "build": "tsc"}}`, `{"scripts": {"build": "vite build"}}`
	backend := []string{"npm", "--prefix", "backend", "run", "build"}
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"npm start of dist": {map[string]string{"backend/package.json": built}, backend},
		"and a page": {map[string]string{"backend/package.json": built, "frontend/package.json": page},
			[]string{"sh", "-c", "npm --prefix backend run build && npm --prefix frontend run build"}},
		"run from source": {map[string]string{"backend/package.json": `{"scripts": {"start": "tsx src/server.ts", "build": "tsc"}}`}, nil},
		"the compose file's command": {map[string]string{"backend/package.json": built, "Dockerfile": plainImage,
			"compose.yaml": "services: {api: {build: ., command: node backend/dist/server.js}}"}, backend},
		"the image's command": {map[string]string{"backend/package.json": built, "Dockerfile": plainImage + `CMD ["npm", "start"]`}, backend},
	} {
		p, _, _ := drafted(t, "app", c.files)
		NewWithT(t).Expect(p.Stack.Build).To(Equal(c.want), name)
	}
}
