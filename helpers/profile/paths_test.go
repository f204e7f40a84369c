package profile

import (
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestPathsFromTheHomeFolder(t *testing.T) {
	g, home := NewWithT(t), t.TempDir()
	t.Setenv("HOME", home)
	write(t, home, "base.yaml", "extends: thothii\nname: from home\n")
	script := write(t, home, "seed.sh", "#!/bin/sh\n")
	p := load(t, `
extends: ~/base.yaml
checkout: ~/
stack: {dockerfile: ~/docker/Dockerfile}
lint: {ruff: ~/bin/ruff, dir: ~/harness, tests: ~/harness/tests, pre_commit: [~/bin/hook, "~x"]}
docs: {files: [~/README.md]}
operations:
  seed: {script: [~/seed.sh]}
`)
	g.Expect([]string{p.Name, p.Checkout, p.Stack.Dockerfile}).To(Equal([]string{"from home", home, "docker/Dockerfile"}))
	g.Expect(p.Lint).To(Equal(Lint{Dir: "harness", Tests: "tests", Ruff: filepath.Join(home, "bin/ruff"),
		PreCommit: []string{filepath.Join(home, "bin/hook"), "~x"}}))
	g.Expect(p.Docs.Files).To(ConsistOf("README.md"))
	g.Expect(p.Operations["seed"].Script).To(ConsistOf(script))

	g.Expect(Load(write(t, home, "p.yaml", minimal+"  root: ~/app\n"))).Error().To(MatchError(ContainSubstring("stack.root: this is a folder in the image")))
}

func TestHugeTimeoutsCanBeMultipliedAndAdded(t *testing.T) {
	limits := load(t, minimal+"timeouts: {step: 999999h, start: 2562047h, grace: 30h}\n").Timeouts
	g := NewWithT(t)
	g.Expect(20 * limits.Step.Duration).To(BeNumerically(">", limits.Step.Duration))
	g.Expect(limits.Start.Duration + limits.Grace.Duration).To(BeNumerically(">", limits.Start.Duration))
	g.Expect(limits.Grace.Duration).To(Equal(30 * time.Hour))
}
