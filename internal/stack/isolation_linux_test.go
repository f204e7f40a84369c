package stack_test

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// openLocal opens a site on the local driver, and returns what the user was told.
func openLocal(t testing.TB, p *profile.Profile) (site *stack.Site, notes string) {
	site = stacktest.Open(t, p, stack.Options{Driver: "local", Note: func(note string) { notes += note + "\n" }})
	return site, notes
}

func shell(toy stacktest.Toy, script string) probe.Output {
	return toy.Spawn("/bin/sh", "-c", script).Output
}

// editable lays out what `pip install -e` leaves: an absolute shebang, a .pth file, and a package that works beside itself.
func editable(t *testing.T, dir string) {
	venv := filepath.Join(dir, "harness/.venv")
	must(t, exec.Command("/usr/bin/python3", "-m", "venv", "--without-pip", venv).Run())
	packages, _ := filepath.Glob(venv + "/lib/python3*/site-packages")
	must(t, stacktest.Write(packages[0], map[string]string{"__editable__.tht.pth": dir + "/harness\n"}))
	must(t, stacktest.Write(dir, map[string]string{
		"harness/.venv/bin/tht": "#!" + venv + "/bin/python\nimport tht\n",
		"harness/tht.py": "from pathlib import Path\nhome = Path(__file__).resolve().parent\n(home / 'touched').write_text('x')\n" +
			"print(sorted(file.name for file in (home / 'workspaces').iterdir()))\n"}))
}

func TestEditableVirtualenvStaysInTheStack(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		g, dir := NewWithT(t), t.TempDir()
		p := checkout(t, dir, "hide: [harness/workspaces/*]\nfiles: {harness/workspaces/test.yaml: x}\nshims: {tht: {path: harness/.venv/bin/tht}}",
			map[string]string{"harness/workspaces/real.yaml": "production"})
		editable(t, dir)
		before := contents(t, dir)
		site, _ := openLocal(t, p)
		if m.Denied {
			_, err := site.NewStack(t.Context(), "files")
			g.Expect(err).To(MatchError(ContainSubstring("back to the checkout: in harness/.venv/bin/tht")))
			g.Expect(keyOf(err)).To(Equal("stack.shims.tht"))
		} else {
			toy, other := stacktest.Start(t, site), stacktest.Start(t, site)
			g.Expect(toy.Spawn("tht").Output).To(Equal(probe.Output{Stdout: "['test.yaml']\n"}))
			g.Expect(toy.Probe.ReadFile(t.Context(), "harness/touched")).To(BeEquivalentTo("x"))
			g.Expect(other.Probe.ReadFile(t.Context(), "harness/touched")).Error().To(MatchError(fs.ErrNotExist))
		}
		g.Expect(contents(t, dir)).To(Equal(before))
	})
}

func TestWithoutNamespacesEveryWayBackIsRefused(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		dir, outside := t.TempDir(), t.TempDir()
		p := checkout(t, dir, "hide: [harness/.venv]", map[string]string{
			"bin/relative": "#!/bin/sh\nexec \"$(dirname \"$0\")/../bin/absolute\"\n", "bin/absolute": "#!/bin/sh\nexec " + dir + "/toy \"$@\"\n",
			"bin/by-env": "#!/usr/bin/env python3\n", "bin/sound": "#!/bin/sh\n# Neither is " + dir + "-other.\nexec ./toy \"$@\"\n"})
		editable(t, dir)
		must(t, stacktest.Write(outside, map[string]string{"wrapper": "#!/bin/sh\ncd " + dir + " && exec ./toy\n",
			"venv/bin/python3": "", "venv/bin/tht": "#!" + outside + "/venv/bin/python3\n",
			"venv/lib/python3.11/site-packages/__editable___tht_finder.py": "MAPPING = {'tht': '" + dir + "/harness/tht'}\n"}))
		link(t, outside, "link", dir+"/toy")
		link(t, outside, "alias", dir)
		link(t, dir, "own-link", dir+"/toy")
		site, _ := openLocal(t, p)
		tht := func(path string) func(*profile.Profile) {
			return func(p *profile.Profile) { p.Stack.Shims["tht"] = profile.Shim{Path: path} }
		}
		for name, c := range map[string]struct {
			change func(*profile.Profile)
			key    string
		}{
			"a sound wrapper":         {tht("bin/sound"), ""},
			"a link within":           {tht("own-link"), ""},
			"a wrapper of a wrapper":  {tht("bin/relative"), "stack.shims.tht"},
			"a wrapper outside":       {tht(outside + "/wrapper"), "stack.shims.tht"},
			"a link from outside":     {tht(outside + "/link"), "stack.shims.tht"},
			"a finder outside":        {tht(outside + "/venv/bin/tht"), "stack.shims.tht"},
			"a Python on PATH":        {func(p *profile.Profile) { tht("bin/by-env")(p); p.Stack.Env["PATH"] = outside + "/venv/bin" }, "stack.shims.tht"},
			"an entry of PATH":        {func(p *profile.Profile) { p.Stack.Env["PATH"] = "/bin:" + dir + "/bin" }, "stack.env.PATH"},
			"another name for it":     {func(p *profile.Profile) { p.Stack.Env["THT_HOME"] = outside + "/alias/new" }, "stack.env.THT_HOME"},
			"an argument":             {func(p *profile.Profile) { p.Stack.Command = []string{"./toy", "--config=" + dir + "/x"} }, "stack.command"},
			"a file's text":           {func(p *profile.Profile) { p.Stack.Files = map[string]string{"a": "data: " + dir} }, "stack.files.a"},
			"a virtualenv in the way": {func(p *profile.Profile) { p.Stack.Hide = nil }, "checkout"},
			"a step": {func(p *profile.Profile) {
				p.Recipes = map[string]profile.Operation{"mine": {Steps: []profile.Step{{Run: []string{dir + "/toy", "{{session}}"}}}}}
			}, "recipes.mine.steps.0.run"},
		} {
			changed, err := profile.Load(p.Path())
			must(t, err)
			c.change(changed)
			attached, err := stack.Attach(site.Handle(), changed)
			must(t, err)
			st, err := attached.NewStack(t.Context(), "files")
			if g := NewWithT(t); m.Denied && c.key != "" {
				g.Expect(err).To(MatchError(ContainSubstring("back to the checkout")), name)
				g.Expect(keyOf(err)).To(Equal(c.key), name)
			} else {
				g.Expect(err).NotTo(HaveOccurred(), name)
				must(t, st.Close())
			}
		}
	})
}

func TestNetworkIsCutOrSaidToBeOpen(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		production, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer production.Close()
		for _, asked := range []bool{true, false} {
			g, cut := NewWithT(t), asked && !m.Denied
			site, notes := openLocal(t, checkout(t, t.TempDir(), fmt.Sprint("cut_network: ", asked), nil))
			toy := stacktest.Start(t, site)
			reaches := func(addr string) bool { return toy.Spawn("./toy", "dial", addr).Exit == 0 }
			g.Expect(reaches(production.Addr().String())).To(Equal(!cut))
			g.Expect(reaches(fmt.Sprint("127.0.0.1:", toy.Values["db"].(map[string]any)["port"]))).To(BeTrue())
			g.Expect(toy.Probe.SQL(t.Context(), "select 1")).To(HaveLen(1))

			cutOff, _, err := toy.Isolation(t.Context())
			must(t, err)
			g.Expect([]bool{cutOff, !site.OpenNetwork(), !strings.Contains(notes, "The network is open")}).To(HaveEach(cut))
			g.Expect(strings.Contains(notes, "cannot be done without namespaces")).To(Equal(asked && m.Denied), notes)
		}
	})
}

func TestLocalHidesBehindLinks(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		g, top := NewWithT(t), t.TempDir()
		dir := filepath.Join(top, "a check,out:")
		p := checkout(t, dir, "hide: [in/*.yaml, absolute/*.key, out/*.yaml, config.yaml, up/beside/*]\nfiles: {out/test.yaml: test, config.yaml: test}",
			map[string]string{"real/a.yaml": "production", "real/b.key": "production", "real/kept": "kept", "../beside/d": "production",
				"../shared/c.yaml": "production", "../shared/.env": "production", "../shared/kept": "kept", "../secret.yaml": "production"})
		for name, target := range map[string]string{"in": "real", "absolute": dir + "/real", "out": "../shared", "config.yaml": "../secret.yaml", "up": ".."} {
			link(t, dir, name, target)
		}
		before := contents(t, top)
		site, notes := openLocal(t, p)
		g.Expect(notes).NotTo(ContainSubstring("matches nothing"))
		toy := stacktest.Start(t, site)
		g.Expect(shell(toy, "cat real/* in/* absolute/* out/* out/.env config.yaml up/beside/*").Stdout).To(Equal("keptkeptkeptkepttesttest"))
		if !m.Denied {
			g.Expect(shell(toy, "cat ../secret.yaml ../beside/d ../shared/c.yaml").Stdout).To(BeEmpty())
		}
		g.Expect(shell(toy, "echo x >absolute/kept && echo x >out/kept && rm -r real")).To(BeZero())
		g.Expect(contents(t, top)).To(Equal(before))
	})
}

// As nobody, the checkout is root's.
func TestTheStackCanChangeACheckoutOfAnotherUser(t *testing.T) {
	stacktest.OnEachMachine(t, func(shared string) {
		checkout(t, shared+"/checkout", "hide: [a/real.yaml]\nfiles: {a/b/new: x}\nshims: {tht: {by: replace, path: toy}}",
			map[string]string{"a/real.yaml": "production", "a/b/gate.js": "gate"})
	}, func(m stacktest.Machine) {
		p, err := profile.Load(m.Shared + "/checkout/thothcheck.yaml")
		must(t, err)
		before := contents(t, p.Checkout)
		site, _ := openLocal(t, p)
		st, err := site.NewStack(t.Context(), "files")
		must(t, err)
		g := NewWithT(t)
		g.Expect(st.Probe.Run(t.Context(), probe.Command{Argv: []string{"sh", "-c", "echo s >>a/b/gate.js && cat a/b/* && ls a && rm -r a && mkdir a && ./toy x"}})).
			To(Equal(probe.Output{Stdout: fmt.Sprintf("gates\nxb\nuid=%d args=x\n", os.Getuid())}))
		g.Expect(contents(t, p.Checkout)).To(Equal(before))
	})
}

// The mount over the checkout must not cover the run's own folder.
func TestTemporaryFolderInTheCheckout(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		g, dir := NewWithT(t), os.TempDir()
		site, notes := openLocal(t, checkout(t, dir, "cut_network: true", map[string]string{".env": "production"}))
		toy := stacktest.Start(t, site)
		g.Expect(shell(toy, "test ! -e .env && touch new && tht x").Stdout).To(HaveSuffix("args=x\n"))
		g.Expect(filepath.Join(dir, "new")).NotTo(BeAnExistingFile())
		g.Expect([]bool{toy.Values["root"] == dir, !site.OpenNetwork()}).To(HaveEach(!m.Denied))
		g.Expect(strings.Contains(notes, "An overlay does not work")).To(Equal(m.NoOverlay), notes)
	})
}

func TestAKeptStackIsEnteredWithItsOwnFiles(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(stacktest.Machine) {
		g, p := NewWithT(t), checkout(t, t.TempDir(), "cut_network: true\nfiles: {own: inside}", map[string]string{".env": "production"})
		site := stacktest.Open(t, p, stack.Options{Driver: "local", Keep: true})
		toy := stacktest.Start(t, site)
		enter, err := toy.Keep()
		must(t, err)
		must(t, site.Keep())
		t.Cleanup(func() { _ = stack.CleanRun(context.Background(), site.ID(), func(string) {}) })
		script := fmt.Sprint("test ! -e .env && ./toy dial 127.0.0.1:", toy.Values["db"].(map[string]any)["port"], " && cat own && tht x")
		g.Expect(exec.Command(enter[0], append(enter[1:], "sh", "-c", script)...).CombinedOutput()).To(BeEquivalentTo(fmt.Sprintf("insideuid=%d args=x\n", os.Getuid())))
		must(t, stack.CleanRun(t.Context(), site.ID(), func(string) {}))
		_, dir := site.Identity()
		g.Expect(dir).NotTo(BeADirectory())
		g.Expect(answers(toy.URL("backend"))).To(BeFalse())
	})
}

func TestLocalProgramsFromTheHomeFolder(t *testing.T) {
	home := t.TempDir()
	p := checkout(t, t.TempDir(), `command: [~/bin/toy]
env: {PATH: "~/bin:/usr/bin:/bin"}
files: {~/.config/x: own}
shims: {tht: {path: ~/bin/toy}, pi: null}`, nil)
	must(t, os.Mkdir(home+"/bin", 0o755))
	must(t, os.Rename(p.Checkout+"/toy", home+"/bin/toy"))
	link(t, home, "bin/pi", "toy")
	t.Setenv("HOME", home)
	site, _ := openLocal(t, p)
	g := NewWithT(t)
	g.Expect(shell(stacktest.Start(t, site), "cat ~/.config/x && tht x && pi y").Stdout).To(MatchRegexp(`^ownuid=\d+ args=x\nuid=\d+ args=y\n$`))
	g.Expect(home + "/.config").NotTo(BeADirectory())
}

func TestTheBaseListensOnLoopback(t *testing.T) {
	dir := t.TempDir()
	checkout(t, dir, "", map[string]string{"base.yaml": "extends: thothii\nstack: {command: [./toy], shims: {tht: {path: toy}, pi: {path: toy}}}"})
	p, err := profile.Load(dir + "/base.yaml")
	must(t, err)
	site, notes := openLocal(t, p)
	g := NewWithT(t)
	g.Expect(shell(stacktest.Start(t, site), "echo $HOST").Stdout).To(Equal("127.0.0.1\n"))
	g.Expect(notes).NotTo(ContainSubstring("matches nothing"), "the base's patterns are guesses")
}

// BenchmarkLocalStart opens a site and a stack, starts the backend, and removes it all.
func BenchmarkLocalStart(b *testing.B) {
	for _, count := range []int{50, 50_000} {
		files := map[string]string{}
		for i := range count {
			files[fmt.Sprintf("src/%d/%d/%d.js", i/500, i/10, i)] = strings.Repeat("x", 2000)
		}
		p := checkout(b, b.TempDir(), "cut_network: true", files)
		b.Run(fmt.Sprint(count, "-files"), func(b *testing.B) {
			for b.Loop() {
				site, err := stack.Open(b.Context(), p, stack.Options{Driver: "local"})
				must(b, err)
				st, err := site.NewStack(b.Context(), "files")
				must(b, err)
				must(b, st.Start(b.Context(), "backend"))
				must(b, site.Close())
			}
		})
	}
}
