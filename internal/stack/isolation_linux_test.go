package stack_test

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// openLocal opens a site on the local driver, and returns what the user was told.
func openLocal(t testing.TB, p *profile.Profile) (site *stack.Site, notes string) {
	site = stacktest.Open(t, p, stack.Options{Driver: "local", Unisolated: true, Note: func(note string) { notes += note + "\n" }})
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
		if m.Denied {
			return
		}
		g, dir := NewWithT(t), t.TempDir()
		p := checkout(t, dir, "hide: [harness/workspaces/*]\nfiles: {harness/workspaces/test.yaml: x}\nshims: {tht: {path: harness/.venv/bin/tht}}",
			map[string]string{"harness/workspaces/real.yaml": "production"})
		editable(t, dir)
		before := contents(t, dir)
		site, _ := openLocal(t, p)
		toy, other := stacktest.Start(t, site), stacktest.Start(t, site)
		g.Expect(toy.Spawn("tht").Output).To(Equal(probe.Output{Stdout: "['test.yaml']\n"}))
		g.Expect(toy.Probe.ReadFile(t.Context(), "harness/touched")).To(BeEquivalentTo("x"))
		g.Expect(other.Probe.ReadFile(t.Context(), "harness/touched")).Error().To(MatchError(fs.ErrNotExist))
		g.Expect(contents(t, dir)).To(Equal(before))
	})
}

func TestAMachineThatCannotIsolateIsRefused(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		g, p := NewWithT(t), checkout(t, t.TempDir(), "", nil)
		p.Name = "reference"
		site, err := stack.Open(t.Context(), p, stack.Options{Driver: "local"})
		if !m.Denied {
			must(t, err)
			must(t, site.Close())
			return
		}
		g.Expect(err).To(MatchError(stack.ErrUnsuited))
		g.Expect(err.Error()).To(And(ContainSubstring("--driver docker"), ContainSubstring("sysctl"), ContainSubstring("--unisolated")))
	})
}

func TestNetworkIsCutUnlessTheProfileOpensIt(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		production := listen(t, "tcp", "127.0.0.1:0")
		for _, line := range []string{"", "cut_network: false"} {
			g, cut := NewWithT(t), line == "" && !m.Denied
			site, notes := openLocal(t, checkout(t, t.TempDir(), line, nil))
			toy := stacktest.Start(t, site)
			reaches := func(addr string) bool { return toy.Spawn("./toy", "dial", addr).Exit == 0 }
			g.Expect(reaches(production)).To(Equal(!cut))
			g.Expect(reaches(fmt.Sprint("127.0.0.1:", toy.Values["db"].(map[string]any)["port"]))).To(BeTrue())
			g.Expect(toy.Probe.SQL(t.Context(), "select 1")).To(HaveLen(1))

			cutOff, _, err := toy.Isolation(t.Context())
			must(t, err)
			g.Expect([]bool{cutOff, !site.OpenNetwork(), !strings.Contains(notes, "The network is open")}).To(HaveEach(cut))
		}
	})
}

func listen(t *testing.T, network, addr string) string {
	listener, err := net.Listen(network, addr)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestNothingOfTheMachineIsSeenOrChanged(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		if m.Denied { // There the probe, at least, changes nothing outside.
			site, _ := openLocal(t, checkout(t, t.TempDir(), "", nil))
			err := stacktest.Start(t, site).Probe.WriteFile(t.Context(), t.TempDir()+"/new", nil, 0)
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring("outside the stack's copy")))
			return
		}
		g, top, home := NewWithT(t), t.TempDir(), os.Getenv("HOME")
		dir, shared := top+"/checkout", "/dev/shm/"+filepath.Base(home)
		p := checkout(t, dir, "show: [../shown]", map[string]string{
			"../prod/s1": "real", "../linked/s2": "linked", "../shown/s3": "shown", "../one": "one"})
		must(t, stacktest.Write(home, map[string]string{".ssh/key": "real"}))
		for name, target := range map[string]string{"data": "../linked", "one": top + "/one", "home": home, "dangling": top + "/new"} {
			link(t, dir, name, target)
		}
		sockets := []string{listen(t, "unix", home+"/s"), listen(t, "unix", "@"+filepath.Base(home))}
		if !m.NoOverlay { // A copy has no sockets at all.
			t.Chdir(top)
			listen(t, "unix", "linked/s")
			sockets = append(sockets, "data/s")
		}
		before := contents(t, top)
		site, _ := openLocal(t, p)
		toy := stacktest.Start(t, site)

		g.Expect(shell(toy, "cat ../prod/s1 "+home+"/.ssh/key home/.ssh/key data/s2 ../shown/s3 one").Stdout).To(Equal("linkedshownone"))
		dials := func(socket string) bool {
			return toy.Spawn("/usr/bin/python3", "-c", "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace('@', '\\0'))", socket).Exit == 0
		}
		g.Expect(sockets).To(HaveEach(Not(Satisfy(dials))))
		g.Expect(shell(toy, fmt.Sprint("kill -0 ", os.Getpid(), " || test -e /proc/", os.Getpid())).Exit).NotTo(BeZero())
		g.Expect(shell(toy, "umount -l . || mount -t tmpfs none /tmp").Exit).NotTo(BeZero())

		outside := []string{shared, "/var/tmp/" + filepath.Base(home), "/tmp/" + filepath.Base(home) + "-x", home + "/new", "/srv/" + filepath.Base(home)}
		writes := append([]string{top + "/prod/s1", "data/s2", "../shown/s3", "one", "dangling"}, outside...)
		script := `for file; do mkdir -p "$(dirname "$file")" && echo x >"$file" && cat "$file"; done`
		g.Expect(toy.Spawn(append([]string{"sh", "-c", script, "-"}, writes...)...).Output).To(Equal(probe.Output{Stdout: strings.Repeat("x\n", len(writes))}))
		g.Expect(contents(t, top)).To(Equal(before))
		g.Expect(outside).To(HaveEach(Not(BeAnExistingFile())))
	})
}

// The test's own mount is in a namespace that only its thread, and what that starts, is in.
func TestAShownFolderWithAMountInItIsReadOnlyAndHasNoSockets(t *testing.T) {
	runtime.LockOSThread()
	if syscall.Unshare(syscall.CLONE_NEWNS) != nil {
		t.Skip("only root can mount")
	}
	g, shown := NewWithT(t), t.TempDir()
	must(t, stacktest.Write(shown, map[string]string{"text": "shown", "disk/x": ""}))
	must(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	must(t, syscall.Mount("tmpfs", shown+"/disk", "tmpfs", 0, ""))
	defer func() { must(t, syscall.Unmount(shown+"/disk", syscall.MNT_DETACH)) }()
	listen(t, "unix", shown+"/s")
	site, _ := openLocal(t, checkout(t, t.TempDir(), "show: ["+shown+"]", nil))
	own := t.TempDir()
	output, err := site.Run(t.Context(), stack.Command{Own: own, Dir: own,
		Argv: []string{"/bin/sh", "-c", "cd " + shown + "; cat text; test -S s || touch new || touch disk/new"}})
	must(t, err)
	g.Expect(output).To(And(HaveField("Stdout", "shown"), HaveField("Exit", 1), HaveField("Stderr", ContainSubstring("Read-only"))))
}

func TestStateCanBeMadeReadOnlyForAnyUser(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(stacktest.Machine) {
		site, _ := openLocal(t, checkout(t, t.TempDir(), "", nil))
		g, toy := NewWithT(t), stacktest.Start(t, site)
		data := toy.Values["data"].(string)
		for mode, writable := range map[string]bool{"u-w": false, "u+w": true} {
			g.Expect(toy.Probe.Run(t.Context(), probe.Command{Argv: []string{"chmod", "-R", mode, data}})).To(BeZero())
			g.Expect(toy.Probe.Writable(t.Context(), data) == nil).To(Equal(writable))
			g.Expect(shell(toy, "echo x >"+data+"/file").Exit == 0).To(Equal(writable))
		}
	})
}

func TestLocalHidesBehindLinks(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		if m.Denied {
			return
		}
		g, top := NewWithT(t), t.TempDir()
		dir := filepath.Join(top, "a check,out:")
		p := checkout(t, dir, "hide: [in/*.yaml, absolute/*.key, out/*.yaml, config.yaml, up/beside/*]\nfiles: {out/test.yaml: test, config.yaml: test}",
			map[string]string{"real/a.yaml": "production", "real/b.key": "production", "real/kept": "kept", "../beside/d": "production", "../.env": "production",

				"../shared/c.yaml": "production", "../shared/.env": "production", "../shared/kept": "kept", "../secret.yaml": "production"})
		for name, target := range map[string]string{"in": "real", "absolute": dir + "/real", "out": "../shared", "config.yaml": "../secret.yaml", "up": ".."} {
			link(t, dir, name, target)
		}
		before := contents(t, top)
		site, notes := openLocal(t, p)
		g.Expect(notes).NotTo(ContainSubstring("matches nothing"))
		toy := stacktest.Start(t, site)
		g.Expect(shell(toy, "cat real/* in/* absolute/* out/* out/.env config.yaml up/beside/*").Stdout).To(Equal("keptkeptkeptkepttesttest"))
		g.Expect(shell(toy, "cat up/.env ../secret.yaml ../beside/d ../shared/c.yaml").Stdout).To(BeEmpty())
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
		site, notes := openLocal(t, checkout(t, dir, "", map[string]string{".env": "production"}))
		toy := stacktest.Start(t, site)
		g.Expect(shell(toy, "test ! -e .env && touch new && tht x").Stdout).To(HaveSuffix("args=x\n"))
		g.Expect(filepath.Join(dir, "new")).NotTo(BeAnExistingFile())
		g.Expect([]bool{toy.Values["root"] == dir, !site.OpenNetwork()}).To(HaveEach(!m.Denied))
		g.Expect(strings.Contains(notes, "An overlay does not work")).To(Equal(m.NoOverlay), notes)
	})
}

func TestAKeptStackIsEnteredWithItsOwnFiles(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(stacktest.Machine) {
		g, p := NewWithT(t), checkout(t, t.TempDir(), "files: {own: inside}", map[string]string{".env": "production"})
		site := stacktest.Open(t, p, stack.Options{Driver: "local", Unisolated: true, Keep: true})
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

// A virtualenv's Python is a link to one that uv has installed, and a tool on PATH is a link into a virtualenv of its own.
func TestProgramsBringTheirLibrariesAndNoData(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	const library = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/text\"\n"
	must(t, stacktest.Write(home, map[string]string{".local/bin/other": "", ".local/share/keyrings/key": "real", ".cargo/bin/x": "",
		".cargo/credentials": "real", ".local/share/uv/python/bin/python": library, ".local/share/uv/python/lib/text": "python ",
		".local/share/tool/bin/tool": library, ".local/share/tool/lib/text": "tool ", "work/wrapped/bin/real": library,
		"work/wrapped/lib/text": "wrapped", "work/wrapped/prod.yaml": "real"}))
	link(t, home, ".local/bin/tool", "../share/tool/bin/tool")
	p := checkout(t, dir, "env: {WRAPPER: '{{root}}/wrapper'}", map[string]string{".venv/bin/activate": "",
		"wrapper": "#!/bin/sh\nexec " + home + "/work/wrapped/bin/real\n"})
	link(t, dir, ".venv/bin/python", home+"/.local/share/uv/python/bin/python")
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+"/.local/bin:"+home+"/.cargo/bin:"+home+":"+os.Getenv("PATH"))
	site, _ := openLocal(t, p)
	script := ".venv/bin/python; tool; $WRAPPER; cd " + home + "; cat .local/share/keyrings/key .cargo/credentials work/wrapped/prod.yaml"
	NewWithT(t).Expect(shell(stacktest.Start(t, site), script).Stdout).To(Equal("python tool wrapped"))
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
		p := checkout(b, b.TempDir(), "", files)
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
