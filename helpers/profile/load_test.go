package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

const minimal = "extends: thothii\nstack:\n  image: app:ci\n"

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	NewWithT(t).Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return path
}

func load(t *testing.T, text string) *Profile {
	t.Helper()
	p, err := Load(write(t, t.TempDir(), "p.yaml", text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return p
}

func TestBaseBindsEveryVerbAndMarksEachBinding(t *testing.T) {
	g := NewWithT(t)
	p := load(t, minimal)
	for _, verb := range Verbs() {
		if strings.Contains(verb.Does, "(optional") {
			continue
		}
		operation, key := p.Operation(verb.Name, "files")
		g.Expect(key).NotTo(BeEmpty(), verb.Name)
		g.Expect(operation.Basis).NotTo(BeEmpty(), verb.Name)
	}
	g.Expect(p.Inherited("operations.resume")).To(BeTrue())
}

func TestProfilesAsPeopleSaveThem(t *testing.T) {
	clean := minimal + "name: \"3.10\"\nheaders:\n  A: b\nservices:\n  cache:\n    command: [run]\n    env:\n      A: b\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := load(t, clean)
	for name, text := range map[string]string{
		"BOM":       "\ufeff" + clean,
		"CRLF":      strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":    utf16,
		"comments":  "# ours\n---\n" + strings.ReplaceAll(clean, "\n", " # why\n") + "---\n",
		"number":    strings.ReplaceAll(clean, `"3.10"`, "3.10"),
		"anchors":   minimal + "name: 3.10\nheaders: &h {A: b}\nservices: {cache: {command: [run], env: *h}}\n",
		"merge key": minimal + "name: 3.10\nx-h: &h {A: b}\nheaders: {<<: *h}\nservices: {cache: {command: [run], env: *h}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			got := load(t, text)
			got.source, got.Checkout = want.source, want.Checkout
			NewWithT(t).Expect(got).To(Equal(want))
		})
	}
}

func TestANumberMayBeInQuotes(t *testing.T) {
	NewWithT(t).Expect(load(t, minimal+"  port: \"8080\"\n").Stack.Port).To(Equal(8080))
}

func TestBadProfilesNameTheLineAndTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		minimal + "  imag: x\n":                                    `p.yaml:4: unknown key "stack.imag"; the nearest valid key is "image"`,
		minimal + "timouts:\n":                                     `p.yaml:4: unknown key "timouts"; the nearest valid key is "timeouts"`,
		minimal + "  port: many\n":                                 `p.yaml:4: stack.port must be a whole number, not "many"`,
		minimal + "  command: node app.js\n":                       `p.yaml:4: stack.command must be a list`,
		minimal + "  command: [a, {{port}}]\n":                     `p.yaml:4: a value that starts with {{ must be in quotes`,
		minimal + "timeouts: {ping: 10}\n":                         `p.yaml:4: timeouts.ping: "10" is not a length of time`,
		minimal + "headers:\n  A: ${THOTHCHECK_UNSET}\n":           `p.yaml:5: headers.A: the variable THOTHCHECK_UNSET is not set`,
		minimal + "operations:\n  resum: {http: GET /}\n":          `p.yaml:5: operations.resum: "resum" is not valid here; the nearest valid one is "resume"`,
		minimal + "operations:\n  resume: {http: /resume}\n":       `p.yaml:5: operations.resume.http: must be a method and a path`,
		minimal + "operations:\n  resume: {dir: x}\n":              `p.yaml:5: operations.resume.dir: means nothing in a http step`,
		minimal + "operations:\n  resume: {read: {a: b}}\n":        `p.yaml:5: operations.resume.read.a: "b": expected a path`,
		minimal + "operations:\n  resume: {ok: $.ok}\n":            `p.yaml:5: operations.resume.ok: must be a condition`,
		minimal + "operations:\n  resume: {use: start_runtime}\n":  `p.yaml:5: operations.resume.use: "start_runtime" leads back to "resume"`,
		minimal + "operations:\n  seed: {script: [./absent.sh]}\n": `p.yaml:5: operations.seed.script: there is no file`,
		minimal + "lacks: {gate: none}\n":                          `p.yaml:4: lacks.gate: "gate" is not valid here`,
		minimal + "lacks: {replay: false}\n":                       `p.yaml:4: lacks.replay: needs a reason`,
		minimal + "name: a\nname: b\n":                             `p.yaml:5: the key "name" is already on line 4`,
		minimal + "checkout: absent\n":                             `p.yaml:4: checkout: `,
		minimal + "version: 2\n":                                   `p.yaml:4: this thothcheck reads profile version 1, not "2"`,
		minimal + "name: caf\xe9\n":                                `p.yaml:4: the text is not UTF-8`,
		minimal + "\tname: x\n":                                    `this file has tabs`,
		minimal + "---\nname: x\n":                                 `a second YAML document`,
		"extends: thothii\n":                                       `say how to start the target`,
		"extends: thoth\n":                                         `p.yaml:1: extends: there is no file`,
		"extends: p.yaml\n":                                        `p.yaml:1: extends forms a cycle`,
		"":                                                         `p.yaml:1: a profile is keys with values`,
		"a: &a [*a]\n":                                             `contains itself`,
		bomb:                                                       `too large once its aliases are expanded`,
		"# " + strings.Repeat("x", 1<<20):                          `larger than 1 MiB`,
	} {
		_, err := Load(write(t, t.TempDir(), "p.yaml", text))
		NewWithT(t).Expect(err).To(MatchError(MatchRegexp(regexp.QuoteMeta(want))))
	}
}

func TestExtendsOverridesOnlyWhatDiffers(t *testing.T) {
	g := NewWithT(t)
	dir := t.TempDir()
	write(t, dir, "team.yaml", minimal+"operations:\n  resume:\n    http: POST /again/{{session}}\n")
	p, err := Load(write(t, dir, "mine.yaml", `extends: team.yaml
stack: {dockerfile: Dockerfile}
lacks: {pre_commit: null}
operations:
  start_session: {json: {ask: "{{question}}"}}
  ledger: {run: [cat, ledger]}
  archive: {run: [archive]}
`))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(p.Stack.Image).To(BeEmpty())
	g.Expect(p.Lacks).To(BeEmpty())
	resume := p.Operations["resume"]
	g.Expect(resume.HTTP).To(Equal("POST /again/{{session}}"))
	g.Expect(resume.Read).To(HaveKey("already_active"))
	g.Expect(resume.Basis).To(BeEmpty())
	g.Expect(p.Where("operations.resume.http")).To(HaveSuffix("team.yaml:6"))
	g.Expect(p.Operations["start_session"].JSON).To(Equal(map[string]any{"ask": "{{question}}"}))
	g.Expect(p.Operations["archive"]).To(Equal(Operation{Step: Step{Run: []string{"archive"}}}))
	_, key := p.Operation("ledger", "postgres")
	g.Expect(key).To(Equal("operations.ledger"))
}

func TestVariablesAreSecretsAndLeaveTheHashAlone(t *testing.T) {
	g := NewWithT(t)
	text := minimal + "  port: ${APP_PORT:-8080}\nheaders: {Authorization: \"Bearer ${APP_TOKEN}\"}\n"
	t.Setenv("APP_TOKEN", "a {{b}} ${c}")
	p := load(t, text)
	g.Expect(p.Stack.Port).To(Equal(8080))
	g.Expect(p.Secrets()).To(ConsistOf("a {{b}} ${c}"))
	g.Expect(Values{}.Map(p.Headers)).To(HaveKeyWithValue("Authorization", "Bearer a {{b}} ${c}"))
	t.Setenv("APP_TOKEN", "other")
	g.Expect(load(t, text).Hash()).To(Equal(p.Hash()))
	g.Expect(load(t, text+"name: other\n").Hash()).NotTo(Equal(p.Hash()))
}
