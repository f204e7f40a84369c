package bind

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

var (
	learntResume = Line{"operations.resume", inTurn(reading(profile.Step{HTTP: "PUT /s/{{session}}"}, "already_active", "@.on == true")), "it worked"}
	learntLabels = Line{"page.labels", "#bar li", "it showed"}
)

// write adds lines to a profile with that text, and returns what the file then holds.
func write(t *testing.T, text string, lines ...Line) (after string, p *profile.Profile, left []Line) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "p.yaml")
	g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	g.Expect(Writable(path)).To(Succeed())
	left, err := Write(path, lines, Private([]string{"hunter2"}, true))
	g.Expect(err).NotTo(HaveOccurred())
	p, err = profile.Load(path)
	g.Expect(err).NotTo(HaveOccurred())
	written, err := os.ReadFile(path)
	g.Expect(os.Stat(path)).To(HaveField("Mode()", os.FileMode(0o600)))
	g.Expect(err).NotTo(HaveOccurred())
	return string(written), p, left
}

func TestWriteOnlyInserts(t *testing.T) {
	const top = "extends: thothii # mine\nstack:   {image: x}\n"
	for name, text := range map[string]string{
		"no such sections":       top,
		"no newline at the end":  top + "# last",
		"an empty section":       top + "operations:\n  # later\npage:\n",
		"four spaces":            top + "operations:\n    # mine\n    ping: null\n\npage:\n    path: /x # here\n",
		"a part of the binding":  top + "operations:\n  resume:\n    http: PUT /s/{{session}} # from init\n",
		"mappings on one line":   top + "operations: {resume: {http: \"PUT /s/{{session}}\"}}\npage: {}\n",
		"a BOM and CRLF endings": "\ufeff" + strings.ReplaceAll(top+"page:\n  path: /x\n", "\n", "\r\n"),
		"a closing ...":          "%YAML 1.1\n---\n" + top + "... # end\n",
		"a closing ---":          top + "page:\n---\n",
		"an indented top level":  "\ufeff  extends: thothii\n  stack: {image: x}\n  page:\n",
		"a block of text last":   "extends: thothii\nstack:\n  image: x\n  files:\n    a: |\n      text",
		"a block that keeps":     "# mine\nextends: thothii\nstack:\n  image: x\n  files:\n    a: |+\n      text\n\n",
		"all on one line":        "\ufeff--- {extends: thothii, stack: {image: x}, page: {path: /é}}",
		"JSON, not on one line":  "{\n  \"extends\": \"thothii\",\n  \"stack\": {\"image\": \"x\"}\n}\n",
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			after, p, left := write(t, text, learntResume, learntLabels)
			g.Expect(left).To(BeEmpty())
			g.Expect(p.Operations["resume"]).To(Equal(learntResume.Value), after)
			g.Expect(p.Page.Labels).To(Equal(learntLabels.Value))
			rest := []rune(text)
			for _, r := range after {
				if len(rest) > 0 && rest[0] == r {
					rest = rest[1:]
				}
			}
			g.Expect(string(rest)).To(BeEmpty(), "the old text is not all in:\n%s", after)
			g.Expect(strings.Contains(after, "# doctor --fix: it worked")).To(Equal(!strings.Contains(name, "on one line")), after)
			if strings.Contains(text, "\r") {
				g.Expect(strings.Count(after, "\n")).To(Equal(strings.Count(after, "\r\n")))
			}
			again, _, left := write(t, after, learntResume, learntLabels)
			g.Expect(again).To(Equal(after))
			g.Expect(left).To(BeEmpty())
		})
	}
}

func TestWriteLeavesWhatTheUserWroteAndAnySecret(t *testing.T) {
	const text = "extends: thothii\nstack: {image: x}\noperations:\n  resume: {http: POST /mine}\npage:\n  labels: .mine\nevents: null\n"
	secret := Line{"operations.finalize", inTurn(profile.Step{Run: []string{"tht", "hunter2"}}), "it worked"}
	lines := []Line{learntResume, learntLabels, secret, {"events.gate_id", "$.id", "it worked"}}
	for _, words := range []string{"--db postgres://app:other@db/x", "--token abc123", "--sessions /srv/sessions", "--config=/etc/tht.yaml"} {
		lines = append(lines, Line{"operations.reopen", inTurn(profile.Step{Run: strings.Fields("tht " + words)}), "it worked"})
	}
	after, _, left := write(t, text, lines...)
	NewWithT(t).Expect(after).To(Equal(text))
	NewWithT(t).Expect(left).To(ConsistOf(lines))
}

func TestATargetsTextStaysText(t *testing.T) {
	const text = "${HOME}\nlacks: {replay: x} # '\""
	_, p, _ := write(t, "extends: thothii\nstack: {image: x}\n", Line{"page.labels", text, "it showed\nlacks: {replay: x}"})
	NewWithT(t).Expect(p.Page.Labels).To(Equal(text))
	NewWithT(t).Expect(p.Lacks).NotTo(HaveKey("replay"))
}

func TestWriteKeepsTheFileItself(t *testing.T) {
	g, dir, elsewhere := NewWithT(t), t.TempDir(), t.TempDir()
	link, file := filepath.Join(dir, "thothcheck.yaml"), filepath.Join(elsewhere, "real.yaml")
	g.Expect(os.Mkdir(filepath.Join(dir, "app"), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(file, []byte("extends: thothii\ncheckout: app\nstack: {image: x}\n"), 0o600)).To(Succeed())
	g.Expect(os.Chmod(file, 0o666)).To(Succeed())
	g.Expect(os.Symlink(file, link)).To(Succeed())
	before, _ := os.Stat(file)

	g.Expect(Writable(link)).To(Succeed())
	g.Expect(Write(link, []Line{learntLabels}, Private(nil, true))).To(BeEmpty())
	after, _ := os.Stat(link)
	g.Expect(os.SameFile(before, after)).To(BeTrue(), "another file has another owner")
	g.Expect(after.Mode()).To(Equal(before.Mode()))
	g.Expect(os.ReadFile(file)).To(ContainSubstring("#bar li"))
	g.Expect(os.ReadDir(elsewhere)).To(HaveLen(1))
}

func TestALayoutThatTakesNoLinesIsRefusedBeforehand(t *testing.T) {
	for _, text := range []string{
		"extends: thothii\rstack: {image: x}\r",
		"extends: thothii\nstack: {image: x}\n<<: {page: {path: /mine}}\n",
	} {
		g, path := NewWithT(t), filepath.Join(t.TempDir(), "p.yaml")
		g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
		g.Expect(Writable(path)).To(MatchError(ContainSubstring("cannot add lines to " + path)))
		g.Expect(os.ReadFile(path)).To(BeEquivalentTo(text))
	}
}
