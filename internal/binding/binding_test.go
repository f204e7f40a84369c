package binding_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/stack"
)

const awkward = `it's "a b"/c?d=e&f#g; $(true) {{text}} ${HOME} %41` + "\n\\"

// TestMain doubles as the backend, which answers with what it was sent.
func TestMain(m *testing.M) {
	port := os.Getenv("ECHO_PORT")
	if port == "" {
		os.Exit(m.Run())
	}
	http.HandleFunc("/{part}", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = json.NewEncoder(w).Encode(map[string]any{
			"part": r.PathValue("part"), "query": r.URL.Query(), "body": string(body), "token": r.Header.Get("X-Token"),
		})
	})
	panic(http.ListenAndServe("127.0.0.1:"+port, nil))
}

const echoProfile = `
stack:
  command: [%q]
  ready: /ready
  env: {ECHO_PORT: "{{port}}"}
  shims: {tht: {path: %[1]q}, pi: {path: %[1]q}}
headers: {X-Token: "${ECHO_TOKEN}"}
recipes:
  path: {http: "GET /{{text}}", read: {got: $.part}}
  inline_query: {http: "GET /x?q={{text}}", read: {got: "$.query.q[0]"}}
  query: {http: GET /x, query: {q: "{{text}}"}, read: {got: "$.query.q[0]"}}
  json: {http: POST /x, json: {a: ["{{text}}"]}, read: {got: "$.body | $.a[0]"}}
  argv: {run: [printf, "%%s", "{{text}}"], format: text, read: {got: $}}
  script: {script: [./echo.sh, "{{text}}"], format: text, read: {got: $}}
  crlf_script: {script: [./windows.sh, "{{text}}"], format: text, read: {got: $}}
  no_value: {http: POST /x, json: "{{nothing}}"}
  tool: {tool: bash}
  sql: {sql: "select {{text}}::text as t", read: {got: "$[0].t"}}
  file:
    steps:
      - {file: "{{data}}/note", write: "{{text}}"}
      - {file: "{{data}}/note", format: text, read: {got: $}}
  chained:
    steps:
      - {use: path, with: {text: "{{text}}"}}
      - {http: "GET /x?q={{got}}", read: {got: "$.query.q[0]"}}
  unique:
    steps:
      - {use: path, with: {text: "{{unique}}"}}
      - {http: "GET /{{unique}}", read: {again: $.part}}
  lines: {run: [printf, '{"n": 1}\n{"n": 8}\n'], format: jsonl}
  last_line: {use: lines, read: {got: "@[-1].n == 8"}}
  spread: {http: POST /x, json: {id: own, "...": "{{text}}"}, read: {got: $.body}}
  token: {http: GET /x, read: {got: $.token}}
  unset: {http: POST /x, query: {w: "{{workspace}}"}, json: {w: "{{workspace}}"}, read: {got: $.body, query: $.query.*}}
  failure_in_200: {http: GET /x, ok: "@.part == 'y'"}
  broken_first:
    steps: [{http: GET /no/such/route}, {http: GET /x}]
  judged_first:
    steps: [{http: GET /no/such/route, subject: true}, {http: GET /x}]
`

func boot(t *testing.T) *binding.Runner {
	if runtime.GOOS != "linux" {
		t.Skip("the local driver needs Linux")
	}
	dir := t.TempDir()
	t.Setenv("ECHO_TOKEN", "open sesame")
	self, err := os.Executable()
	stacktest.Must(t, err)
	stacktest.Must(t, stacktest.Write(dir, map[string]string{
		"echo.sh":    "#!/bin/sh\nprintf %s \"$1\"\n",
		"windows.sh": "\ufeff#!/bin/sh\r\nprintf %s \"$1\"\r\n",
		"p.yaml":     fmt.Sprintf(echoProfile, self),
	}))
	p, err := profile.Load(filepath.Join(dir, "p.yaml"))
	stacktest.Must(t, err)
	st, err := stacktest.Open(t, p, stack.Options{Driver: "local"}).NewStack(t.Context(), "files")
	stacktest.Must(t, err)
	stacktest.Must(t, st.Start(t.Context(), binding.Backend))
	return &binding.Runner{Profile: p, Storage: "files", Stack: st, Trail: evidence.NewTrail(nil), Patience: &binding.Patience{}}
}

func TestSteps(t *testing.T) {
	runner := boot(t)
	run := func(operation string) (binding.Reply, error) {
		return runner.Run(t.Context(), binding.Call{Operation: operation, With: profile.Values{"text": awkward}})
	}
	reads := func(name string, value any) OmegaMatcher { return HaveField("Values", HaveKeyWithValue(name, value)) }
	for _, recipe := range []string{"path", "inline_query", "query", "json", "argv", "script", "crlf_script", "sql", "file", "chained"} {
		t.Run("a value stays whole in "+recipe, func(t *testing.T) { NewWithT(t).Expect(run(recipe)).To(reads("got", awkward)) })
	}
	t.Run("headers go with every request", func(t *testing.T) { NewWithT(t).Expect(run("token")).To(reads("got", "open sesame")) })
	t.Run("an unset value is left out", func(t *testing.T) {
		NewWithT(t).Expect(run("unset")).To(And(reads("got", "{}"), reads("query", BeEmpty())))
	})
	t.Run("a unique value is new for each call, and the same in its steps", func(t *testing.T) {
		g := NewWithT(t)
		first, err := run("unique")
		g.Expect(first, err).To(reads("again", And(HaveLen(36), Equal(first.Values["got"]))))
		g.Expect(run("unique")).NotTo(reads("again", first.Values["again"]))
	})
	t.Run("a use step reads its answer in the format of what it used", func(t *testing.T) {
		NewWithT(t).Expect(run("last_line")).To(reads("got", true))
	})
	t.Run("a spread object gives way to its neighbours", func(t *testing.T) {
		call := binding.Call{Operation: "spread", With: profile.Values{"text": map[string]any{"id": "other", "n": 1}}}
		NewWithT(t).Expect(runner.Run(t.Context(), call)).To(reads("got", MatchJSON(`{"id": "own", "n": 1}`)))
	})
	t.Run("a 200 can be a failure", func(t *testing.T) {
		NewWithT(t).Expect(run("failure_in_200")).To(And(HaveField("OK", false), HaveField("Status", 200)))
	})
	t.Run("only the subject's failure is a reply", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(run("judged_first")).To(HaveField("Status", 404))
		_, err := run("broken_first")
		g.Expect(err).To(HaveField("Key", "recipes.broken_first.steps.0"))
	})
	t.Run("under a fault, any step's failure is the reply", func(t *testing.T) {
		NewWithT(t).Expect(runner.Run(t.Context(), binding.Call{Operation: "broken_first", AnyStepMayFail: true})).To(HaveField("Status", 404))
	})
	t.Run("an error names the line", func(t *testing.T) {
		for operation, key := range map[string]string{"resume": "operations.resume", "no_value": "recipes.no_value.json", "tool": "recipes.tool"} {
			_, err := run(operation)
			NewWithT(t).Expect(err).To(HaveField("Key", key))
		}
	})
}
