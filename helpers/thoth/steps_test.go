package thoth_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/stack"
	"github.com/thothcheck/thothcheck/helpers/thoth"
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
  sql: {sql: "select {{text}}::text as t", read: {got: "$[0].t"}}
  file:
    steps:
      - {file: "{{data}}/note", write: "{{text}}"}
      - {file: "{{data}}/note", format: text, read: {got: $}}
  chained:
    steps:
      - {use: path, with: {text: "{{text}}"}}
      - {http: "GET /x?q={{got}}", read: {got: "$.query.q[0]"}}
  token: {http: GET /x, read: {got: $.token}}
  unset: {http: POST /x, query: {w: "{{workspace}}"}, json: {w: "{{workspace}}"}, read: {got: $.body, query: $.query.*}}
  failure_in_200: {http: GET /x, ok: "@.part == 'y'"}
  broken_first:
    steps: [{http: GET /no/such/route}, {http: GET /x}]
  judged_first:
    steps: [{http: GET /no/such/route, subject: true}, {http: GET /x}]
`

func boot(t *testing.T) *thoth.App {
	if runtime.GOOS != "linux" {
		t.Skip("the local driver needs Linux")
	}
	g, dir := NewWithT(t), t.TempDir()
	t.Setenv("ECHO_TOKEN", "open sesame")
	self, err := os.Executable()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.WriteFile(filepath.Join(dir, "echo.sh"), []byte("#!/bin/sh\nprintf %s \"$1\"\n"), 0o644)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "p.yaml"), fmt.Appendf(nil, echoProfile, self), 0o644)).To(Succeed())
	p, err := profile.Load(filepath.Join(dir, "p.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	site, err := stack.Open(t.Context(), p, stack.Options{Driver: "local", Note: func(string) {}})
	g.Expect(err).NotTo(HaveOccurred())
	pool := thoth.NewPool(site, p)
	app := pool.App("files", 1)
	t.Cleanup(func() {
		app.Close()
		g.Expect(errors.Join(pool.Close(), site.Close())).To(Succeed())
	})
	g.Expect(thoth.Catch(func() { app.Boot(t.Context()) })).To(Succeed())
	return app
}

func TestSteps(t *testing.T) {
	app, ctx := boot(t), t.Context()
	for _, recipe := range []string{"path", "inline_query", "query", "json", "argv", "script", "sql", "file", "chained"} {
		t.Run("a value stays whole in "+recipe, func(t *testing.T) {
			NewWithT(t).Expect(app.Do(ctx, recipe, thoth.With{"text": awkward}).Text("got")).To(Equal(awkward))
		})
	}
	t.Run("headers go with every request", func(t *testing.T) {
		NewWithT(t).Expect(app.Do(ctx, "token", nil).Text("got")).To(Equal("open sesame"))
	})
	t.Run("an unset value is left out", func(t *testing.T) {
		g, reply := NewWithT(t), app.Do(ctx, "unset", nil)
		g.Expect(reply.Text("got")).To(Equal("{}"))
		g.Expect(reply.List("query")).To(BeEmpty())
	})
	t.Run("a 200 can be a failure", func(t *testing.T) {
		NewWithT(t).Expect(app.Try(ctx, "failure_in_200", nil)).To(And(HaveField("OK", false), HaveField("Status", 200)))
	})
	t.Run("only the subject's failure is a reply", func(t *testing.T) {
		g := NewWithT(t)
		g.Expect(app.Try(ctx, "judged_first", nil).Status).To(Equal(404))
		g.Expect(thoth.Catch(func() { app.Try(ctx, "broken_first", nil) })).To(HaveField("Key", "recipes.broken_first.steps.0"))
	})
}
