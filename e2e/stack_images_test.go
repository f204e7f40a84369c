//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/platform/deps"
	"github.com/thothcheck/thothcheck/internal/stack"
)

func TestImageWithNoLibcShellOrRoot(t *testing.T) {
	needEngine(t)
	g, dir, tag := NewWithT(t), t.TempDir(), fmt.Sprint("thothcheck-test-bare:", os.Getpid())
	p, err := stacktest.Checkout(dir, map[string]string{
		"Dockerfile": "FROM scratch\nCOPY toy /app/toy\nCOPY toy /opt/tht\nENV PORT=3000\nEXPOSE 3000\n" +
			"WORKDIR /app\nUSER 1234:1234\nENTRYPOINT [\"./toy\"]\n",
		"thothcheck.yaml": fmt.Sprintf(`
stack:
  image: %[1]s
  port: 3000
  ready: /health
  env: {DATA: "{{data}}"}
  shims: {tht: {by: replace, path: /opt/tht}, pi: {path: toy}}
services:
  frontend: {image: "%[1]s", port: 3000, env: {BACKEND: "{{services.backend.url}}"}}
`, tag)})
	stacktest.Must(t, err)
	image := dockerCLI(t, "build", "--quiet", "--no-cache", "--tag", tag, dir)
	t.Cleanup(func() { dockerCLI(t, "rmi", tag) })
	site := stacktest.Open(t, p, stack.Options{Driver: "docker"})
	toy := stacktest.Start(t, site)
	g.Expect(site.Image()).To(Equal(image))

	ended, err := toy.Try(t.Context(), "/run?scrub", "/opt/tht", "x")
	stacktest.Must(t, err)
	g.Expect(ended.Stdout).To(Equal("uid=1234 args=x\n"))
	g.Expect(toy.Await(probe.KindCall, nil)).To(And(HaveField("PID", ended.PID), HaveField("Caller", probe.ByBackend)))
	g.Expect(toy.Probe.Writable(t.Context(), "toy")).To(MatchError(ContainSubstring("cannot write")))
	stacktest.Must(t, toy.Probe.WriteFile(t.Context(), "new/file", nil, 0))
	g.Expect(toy.Probe.Writable(t.Context(), "new/file")).To(Succeed())
	g.Expect(toy.Probe.Trace(t.Context(), probe.Command{Argv: []string{"tht", "y"}}, 0, nil)).To(HaveField("Output.Stdout", "uid=1234 args=y\n"))

	stacktest.Must(t, toy.Start(t.Context(), "frontend"))
	g.Expect(toy.URL("frontend")).To(And(HavePrefix("http://127.0.0.1:"), Not(Equal(toy.URL("backend")))))
	g.Expect(exec.Command("curl", "--silent", "--noproxy", "*", toy.URL("frontend")+"/env").Output()).To(ContainSubstring("BACKEND=http://thothcheck-"))
}

const consoleScript = `#!/opt/venv/bin/python
import os, sys, psycopg
print(sys.prefix, os.getuid())
with psycopg.connect(os.environ["DB"]) as db:
    db.execute("create table made ()")
open(os.environ["DATA"] + "/ledger", "a").write("x")
`

func TestImageWithVirtualenvIsCutOff(t *testing.T) {
	needEngine(t)
	g := NewWithT(t)
	base, err := deps.ReferenceImages(t.Context())
	stacktest.Must(t, err)
	if dockerCLI(t, "run", "--rm", "--network", "none", base, "sh", "-c", "python3 -c 'import psycopg' || echo lacking") != "" {
		t.Skip("needs psycopg in the Node image, as the stand-in has")
	}
	p, err := stacktest.Checkout(t.TempDir(), map[string]string{
		"tht": consoleScript, "entrypoint": "#!/bin/sh\necho own entry point >/dev/stdout\nexec \"$@\"\n",
		"Dockerfile": "FROM " + base + "\nCOPY . /srv\nRUN python3 -m venv --without-pip --system-site-packages /opt/venv && mv /srv/tht /opt/venv/bin\n" +
			"WORKDIR /srv\nUSER node\nENTRYPOINT [\"/srv/entrypoint\"]\nCMD [\"./toy\"]\n",
		"thothcheck.yaml": `
checkout: .
stack:
  dockerfile: Dockerfile
  env: {PORT: "{{port}}", DATA: "{{data}}", DB: "{{db.url}}"}
  shims: {tht: {by: replace, path: /opt/venv/bin/tht}, pi: {by: replace, path: /usr/local/bin/pi}}
`})
	stacktest.Must(t, err)
	toy := stacktest.Start(t, stacktest.Open(t, p, stack.Options{Driver: "docker"}))
	g.Expect(toy.Await(probe.KindOutput, nil).Text).To(Equal("own entry point"))

	empty, err := toy.Probe.Snapshot(t.Context())
	stacktest.Must(t, err)
	g.Expect(toy.Spawn("/opt/venv/bin/tht").Output).To(Equal(probe.Output{Stdout: "/opt/venv 1000\n"}))
	g.Expect(toy.Await(probe.KindCall, nil).Program).To(Equal(probe.Tht))
	stacktest.Must(t, toy.Probe.Restore(t.Context(), empty))
	stacktest.Must(t, toy.Probe.AllowForks(t.Context()))
	for range 3 { // The third call's server has the libraries loaded.
		forked := toy.Spawn("/opt/venv/bin/tht")
		g.Expect(forked.Output).To(Equal(probe.Output{Stdout: "/opt/venv 1000\n"}))
		toy.Await(probe.KindForked, func(r probe.Record) bool { return r.PID == forked.PID })
		stacktest.Must(t, toy.Probe.Restore(t.Context(), empty))
	}
	g.Expect(toy.Probe.Trace(t.Context(), probe.Command{Argv: []string{"tht"}}, 0, nil)).To(HaveField("Points",
		ContainElements(probe.Point{Call: "send", Target: "query create table made ()"}, probe.Point{Call: "write", Target: "ledger"})))
	version, err := toy.PiVersion(t.Context())
	stacktest.Must(t, err)
	g.Expect(toy.Spawn("/usr/local/bin/pi", "--version").Stdout).To(Equal(version + "\n"))

	// The run's own relay is a listener on both networks: the backend must reach it only on the internal one.
	database := toy.Values["db"].(map[string]any)["host"].(string)
	var relay struct {
		Ports    map[string][]struct{ HostIP string }
		Networks map[string]struct{ IPAddress string }
	}
	stacktest.Must(t, json.Unmarshal([]byte(dockerCLI(t, "inspect", "--format", "{{json .NetworkSettings}}", database+"-relay")), &relay))
	g.Expect(relay.Networks).To(HaveLen(2))
	g.Expect(relay.Ports).To(And(ContainElement(Not(BeEmpty())), HaveEach(Or(BeEmpty(), HaveEach(HaveField("HostIP", "127.0.0.1"))))))
	for name, network := range relay.Networks {
		attempt := toy.Spawn("python3", "-c", "import socket, sys; socket.create_connection((sys.argv[1], 29000), 2)", network.IPAddress)
		g.Expect(attempt.Exit == 0).To(Equal(strings.HasSuffix(name, "-closed")), "%s: %s", name, attempt.Stderr)
	}
}

func TestNoPullNamesTheMissingImage(t *testing.T) {
	needEngine(t)
	t.Setenv("THOTHCHECK_NO_PULL", "1")
	const absent = "127.0.0.1:1/absent:1"
	for _, text := range []string{"stack: {image: '" + absent + "'}", "checkout: .\nstack: {dockerfile: Dockerfile}"} {
		p, err := stacktest.Checkout(t.TempDir(), map[string]string{"thothcheck.yaml": text, "Dockerfile": "FROM " + absent})
		stacktest.Must(t, err)
		_, err = stack.Open(t.Context(), p, stack.Options{Driver: "docker"})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("no image " + absent + ", and THOTHCHECK_NO_PULL forbids")))
	}
}
