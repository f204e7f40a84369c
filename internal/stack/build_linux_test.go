package stack_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// edited is a checkout whose two packages were built an hour before their sources were written.
func edited(t *testing.T) string {
	dir := t.TempDir()
	must(t, stacktest.Write(dir, map[string]string{".env": "real", "api/src/main.ts": "new", "api/dist/main.js": "old", "api/dist/gone.js": "old",
		"page/src/app.tsx": "new", "page/dist/index.html": "old"}))
	built := time.Now().Add(-time.Hour)
	for _, name := range []string{"api/dist/gone.js", "api/dist/main.js", "page/dist/index.html"} {
		built = built.Add(time.Minute)
		must(t, os.Chtimes(filepath.Join(dir, name), built, built))
	}
	return dir
}

func TestEveryStackGetsTheOutputOfOneBuild(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(stacktest.Machine) {
		g, dir := NewWithT(t), edited(t)
		p := checkout(t, dir, `build: [sh, -ec, "test ! -e .env; rm -r api/dist; mkdir api/dist; cp api/src/main.ts api/dist/main.js; echo $HOME >>id"]`, nil)
		before := contents(t, dir)
		site, _ := openLocal(t, p)
		first, second := stacktest.Start(t, site), stacktest.Start(t, site)
		const script = "cat api/dist/* id && echo changed >id && test ! -e .env"
		seen := shell(first, script)
		g.Expect(seen).To(And(HaveField("Stdout", MatchRegexp(`^new/\S+\n$`)), HaveField("Exit", 0)))
		g.Expect(shell(second, script)).To(Equal(seen))
		g.Expect(first.Probe.Records(t.Context(), 0, 0)).Error().NotTo(HaveOccurred())
		g.Expect(contents(t, dir)).To(Equal(before))
	})
}

func TestAReloadBuildsAgainUnlessOnlyUnbuiltPythonChanged(t *testing.T) {
	for output, want := range map[string]string{"copy.txt": "1", "copy.py": "2"} {
		g, dir := NewWithT(t), t.TempDir()
		save := func(version string) { must(t, stacktest.Write(dir, map[string]string{"main.py": version})) }
		save("1")
		site, _ := openLocal(t, checkout(t, dir, "build: [cp, main.py, "+output+"]", nil))
		seenAfter := func(version string, edited ...string) string {
			save(version)
			must(t, site.Reload(t.Context(), edited, func(string) {}))
			toy := stacktest.Start(t, site)
			defer func() { must(t, toy.Close()) }()
			return shell(toy, "cat main.py "+output).Stdout
		}
		g.Expect(seenAfter("2", "main.py")).To(Equal("2" + want))
		g.Expect(seenAfter("3", "main.py", "main.ts")).To(Equal("33"))
	}
}

func TestAFailedBuildShowsItsOutput(t *testing.T) {
	p := checkout(t, t.TempDir(), `build: [sh, -c, "echo main.ts: TS2304; echo stopped >&2; exit 2"]`, nil)
	_, err := stack.Open(t.Context(), p, stack.Options{Driver: "local"})
	g := NewWithT(t)
	g.Expect(err).To(MatchError("stack.build exited with code 2. Its last output:\nmain.ts: TS2304\nstopped"))
	g.Expect(keyOf(err)).To(Equal("stack.build"))
}

func TestStaleOutputStopsOnlyAStackThatReadsIt(t *testing.T) {
	const page = "runs page/dist/index.html, which is older than page/src/app.tsx. "
	for name, c := range map[string]struct{ lines, atStart, atPage string }{
		"the backend's": {lines: `command: [sh, -c, "cat api/dist/main.js; exec ./toy"]`,
			atStart: "runs api/dist/main.js, which is older than api/src/main.ts. Build it again, or add this line under stack, " +
				"for every run to do so: build: [npm, --prefix, api, run, build]"},
		"a page's": {atPage: page + "Build it again"},
		"output that the command builds": {atPage: page,
			lines: `command: [sh, -c, "cp api/src/main.ts api/dist/main.js; cat api/dist/main.js; exec ./toy"]`},
		"output that the build leaves out":    {lines: "build: [cp, api/src/main.ts, api/dist/main.js]", atPage: page + "stack.build does not make it"},
		"output that the build finds current": {lines: "build: [cat, page/src/app.tsx]"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			site, _ := openLocal(t, checkout(t, edited(t), c.lines, nil))
			st, err := site.NewStack(t.Context(), "files")
			must(t, err)
			if err = st.Start(t.Context(), "backend"); c.atStart != "" {
				g.Expect(err).To(MatchError(HaveSuffix(c.atStart)))
				g.Expect(keyOf(err)).To(Equal("stack.build"))
				return
			}
			must(t, err)
			g.Expect(st.Probe.Records(t.Context(), 0, 0)).Error().NotTo(HaveOccurred())
			g.Expect(st.Probe.ReadFile(t.Context(), "page/dist/index.html")).To(BeEquivalentTo("old"))
			if _, err = st.Probe.Records(t.Context(), 0, 0); c.atPage == "" {
				must(t, err)
			} else {
				g.Expect(err).To(MatchError(ContainSubstring(c.atPage)))
			}
		})
	}
}

func TestAnImageMayNotCopyStaleOutput(t *testing.T) {
	if driver() != "docker" {
		t.Skip("only the docker driver has images")
	}
	g, files := NewWithT(t), map[string]string{"Dockerfile": "FROM scratch\nCOPY . /app\nWORKDIR /app\n", "Page": "FROM scratch\nCOPY page/dist /www\n"}
	p := checkout(t, edited(t), "dockerfile: Dockerfile", files)
	toy := stacktest.Start(t, stacktest.Open(t, p, stack.Options{Driver: "docker"}))
	g.Expect(toy.Probe.Records(t.Context(), 0, 0)).Error().NotTo(HaveOccurred(), "nothing has read it yet")
	g.Expect(toy.Probe.ReadFile(t.Context(), "api/dist/main.js")).To(BeEquivalentTo("old"))
	g.Expect(toy.Probe.Records(t.Context(), 0, 0)).Error().To(MatchError(ContainSubstring("api/dist/main.js, which is older than api/src/main.ts")))

	p.Services = map[string]profile.Service{"frontend": {Origin: profile.Origin{Dockerfile: "Page"}}}
	_, err := stack.Open(t.Context(), p, stack.Options{Driver: "docker"})
	g.Expect(err).To(MatchError(ContainSubstring("page/dist/index.html, which is older than page/src/app.tsx")))
}

// On the docker driver, a machine that denies namespaces runs the command in a container.
func TestACommandIsIsolatedOnEveryMachine(t *testing.T) {
	stacktest.OnEachMachine(t, nil, func(m stacktest.Machine) {
		if m.NoOverlay || driver() == "local" && m.Denied || driver() == "docker" && os.Getuid() == nobody {
			return
		}
		g, dir, own, home := NewWithT(t), t.TempDir(), t.TempDir(), os.Getenv("HOME")
		p := checkout(t, dir, "dockerfile: Dockerfile\nhide: [bin/key]", map[string]string{"bin/key": "real", "bin/tool": "#!/bin/sh\necho tool",
			"Dockerfile": "FROM scratch\nCOPY . /app\nWORKDIR /app\n"})
		must(t, stacktest.Write(home, map[string]string{"notes": "real"}))
		t.Setenv("DATABASE_URL", "real")
		site := stacktest.Open(t, p, stack.Options{Driver: driver()})
		hidden, err := site.Hidden(t.Context())
		must(t, err)
		script := []string{"tool", "cat " + dir + "/bin/key " + home + "/notes", "printf %s $DATABASE_URL", "touch kept " + dir + "/bin/new",
			dir + "/toy dial " + listen(t, "tcp", "127.0.0.1:0") + " 2>&1 | grep -o refused", "exit 3"}
		output, err := site.Run(t.Context(), stack.Command{Own: own, Dir: own, Argv: []string{"sh", "-c", strings.Join(script, "; ")},
			Env: map[string]string{"PATH": dir + "/bin:/usr/bin:/bin"}, Hidden: hidden})
		must(t, err)
		g.Expect(output).To(And(HaveField("Stdout", "tool\nrefused\n"), HaveField("Exit", 3)), output.Stderr)
		g.Expect(own + "/kept").To(BeARegularFile())
		g.Expect(dir + "/bin/new").NotTo(BeAnExistingFile())
	})
}

// nobody is the user that root's tests also run as, who may not open the engine's socket.
const nobody = 65534
