//go:build e2e

package e2e

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/platform/deps"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// The tests named TestEngine run a second time under scripts/newer-engine.sh, where none is skipped.

func needBuildKit(t *testing.T) {
	t.Helper()
	needEngine(t)
	if exec.Command("docker", "buildx", "version").Run() != nil {
		t.Skip("needs docker buildx")
	}
}

// shellImage names an image that the engine has, with a shell in it.
func shellImage(t *testing.T) string {
	t.Helper()
	image, err := deps.PostgresImage(t.Context(), func(string) {})
	stacktest.Must(t, err)
	return dockerCLI(t, "inspect", "--format", "{{index .RepoTags 0}}", image.ID)
}

// ownDockerConfig replaces the user's config.json, and adds a credential helper "locked" that always fails.
func ownDockerConfig(t *testing.T, config string) (dir string) {
	t.Helper()
	t.Setenv("DOCKER_HOST", "unix://"+engineSocket(t))
	dir = t.TempDir()
	stacktest.Must(t, stacktest.Write(dir, map[string]string{"config.json": config, "docker-credential-locked": "#!/bin/sh\necho the keychain is locked; exit 1\n"}))
	plugins := filepath.Join(cmp.Or(os.Getenv("DOCKER_CONFIG"), os.Getenv("HOME")+"/.docker"), "cli-plugins")
	if real, err := filepath.EvalSymlinks(plugins); err == nil {
		stacktest.Must(t, os.Symlink(real, filepath.Join(dir, "cli-plugins")))
	}
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return dir
}

const builtProfile = `
checkout: .
stack:
  dockerfile: docker/app.Dockerfile
  build_stage: runtime
  build_args: {MARK: %[1]s}
  platform: linux/%[2]s
  env: {PORT: "{{port}}", DATA: "{{data}}"}
  shims: {tht: {path: toy}, pi: {path: toy}}
services:
  frontend: {dockerfile: web/Dockerfile, build_context: web, build_args: {MARK: %[1]s}, env: {PORT: "{{port}}"}}
`

func TestEngineBuildsAStageAndAService(t *testing.T) {
	for builder, c := range map[string]struct{ head, step string }{
		"classic":  {"", "RUN echo $MARK $TARGETARCH >/made"},
		"BuildKit": {"# syntax=docker/dockerfile:1\n", "RUN --mount=type=cache,target=/cache <<END\necho $MARK $TARGETARCH >/made\nEND"},
	} {
		t.Run(builder, func(t *testing.T) {
			if needEngine(t); builder == "BuildKit" {
				needBuildKit(t)
			}
			t.Setenv("DOCKER_BUILDKIT", fmt.Sprint(builder == "BuildKit"))
			t.Setenv("THOTHCHECK_NO_PULL", "1")
			ownDockerConfig(t, `{"credsStore": "locked", "auths": {"127.0.0.1:1": {}}}`)
			g, dir, mark := NewWithT(t), t.TempDir(), rand.Text()
			p, err := stacktest.Checkout(dir, map[string]string{
				"thothcheck.yaml": fmt.Sprintf(builtProfile, mark, runtime.GOARCH), "left-out": "x", "docker/app.Dockerfile.dockerignore": "left-out\ndocker\nweb",
				"docker/app.Dockerfile": c.head + "FROM " + shellImage(t) + " AS build\nARG MARK\nARG TARGETARCH\n" + c.step + "\n" +
					"FROM scratch AS runtime\nWORKDIR /app\nCOPY . .\nCOPY --from=build /made .\nCMD [\"./toy\"]\nFROM 127.0.0.1:1/absent AS tests\n",
				"web/Dockerfile": "FROM scratch\nARG MARK\nENV BUILT=$MARK\nCOPY server /\nCMD [\"/server\"]\n",
			})
			stacktest.Must(t, errors.Join(err, os.Link(filepath.Join(dir, "toy"), filepath.Join(dir, "web", "server"))))
			var notes []string
			options := stack.Options{Driver: "docker", Note: func(note string) { notes = append(notes, note) }}
			site := stacktest.Open(t, p, options)
			g.Expect(notes).To(ContainElement(MatchRegexp(`^  .*COPY --from=build`)))
			g.Expect(site.NamedImages()).To(BeEmpty())
			toy := stacktest.Start(t, site)
			g.Expect(toy.Probe.ReadFile(t.Context(), "made")).To(BeEquivalentTo(mark + " " + runtime.GOARCH + "\n"))
			g.Expect(toy.Probe.ReadFile(t.Context(), "left-out")).Error().To(HaveOccurred())
			stacktest.Must(t, toy.Start(t.Context(), "frontend"))
			g.Expect(exec.Command("curl", "--silent", "--noproxy", "*", toy.URL("frontend")+"/env").Output()).To(ContainSubstring("BUILT=" + mark))

			notes = nil
			g.Expect(stacktest.Open(t, p, options).Image()).To(Equal(site.Image()))
			g.Expect(notes).NotTo(ContainElement(HavePrefix("Building")))
		})
	}
}

// build builds a Dockerfile with an empty context.
func build(t *testing.T, b engine.Build, dockerfile string) (engine.Image, error) {
	t.Helper()
	e, err := engine.Connect()
	stacktest.Must(t, err)
	b.Context, b.Dockerfile, b.Building = t.TempDir(), "Dockerfile", func() {}
	if b.Step == nil {
		b.Step = func(string) {}
	}
	writeFile(t, filepath.Join(b.Context, b.Dockerfile), dockerfile)
	return e.Build(t.Context(), b)
}

func TestEngineNamesWhatABuildLacks(t *testing.T) {
	needEngine(t)
	t.Setenv("DOCKER_BUILDKIT", "0")
	g, from := NewWithT(t), "FROM "+shellImage(t)+"\n"
	g.Expect(build(t, engine.Build{Stage: "prod"}, from)).Error().To(MatchError(engine.ErrNoStage))
	g.Expect(build(t, engine.Build{}, from+"RUN echo it broke; false")).Error().To(MatchError(ContainSubstring("\nit broke")))

	dir := t.TempDir()
	stacktest.Must(t, stacktest.Write(dir, map[string]string{"Dockerfile": from + "RUN --mount=type=cache,target=/c true", "thothcheck.yaml": "extends: thothii\nstack: {dockerfile: Dockerfile}"}))
	result := thothcheck(t, dir, "doctor", "--driver", "docker")
	result.want(t, 3, "needs BuildKit, since line 2 has RUN --mount", "the image was not built")
	g.Expect(result.Output).NotTo(ContainSubstring("{{port}}"))
}

func TestEngineBuildKitFailsAndStops(t *testing.T) {
	needBuildKit(t)
	g, from := NewWithT(t), "FROM "+shellImage(t)+"\n"
	g.Expect(build(t, engine.Build{}, from+"RUN echo it $((6*7)); false")).Error().To(MatchError(ContainSubstring("it 42")))

	dir, mark := t.TempDir(), "step-"+rand.Text()
	stacktest.Must(t, stacktest.Write(dir, map[string]string{"Dockerfile": from + "RUN sleep 1000; echo " + mark, "thothcheck.yaml": "extends: thothii\nstack: {dockerfile: Dockerfile}"}))
	running := func() bool { return len(leftovers(t, mark, false)) > 0 }
	cmd := command(t, dir, "run", "--driver", "docker", "--out", t.TempDir(), "4.5")
	stacktest.Must(t, cmd.Start())
	stacktest.Eventually(t, "the build's step runs", running)
	stacktest.Must(t, cmd.Process.Signal(os.Interrupt))
	stacktest.Eventually(t, "the build's step has gone", func() bool { return !running() })
	_ = cmd.Wait()
	g.Expect(cmd.ProcessState.ExitCode()).To(Equal(130))
}

func TestEnginePullsFromAPrivateRegistry(t *testing.T) {
	login, registry, found := strings.Cut(os.Getenv("THOTHCHECK_TEST_REGISTRY"), "@")
	if !found {
		t.Skip("needs THOTHCHECK_TEST_REGISTRY, as USER:PASSWORD@127.0.0.1:PORT")
	}
	t.Setenv("THOTHCHECK_NO_PULL", "")
	g, name, dir := NewWithT(t), registry+"/private:1", t.TempDir()
	user, password, _ := strings.Cut(login, ":")
	loggedIn := fmt.Sprintf(`"auths": {%q: {"auth": %q}}`, registry, base64.StdEncoding.EncodeToString([]byte(login)))
	ownDockerConfig(t, "{"+loggedIn+"}")
	writeFile(t, filepath.Join(dir, "Dockerfile"), "FROM scratch\nCOPY Dockerfile /\nENV PRIVATE=yes\n")
	dockerCLI(t, "build", "--quiet", "--tag", name, dir)
	dockerCLI(t, "push", name)
	dockerCLI(t, "rmi", name)
	e, err := engine.Connect()
	stacktest.Must(t, err)

	ownDockerConfig(t, `{"credsStore": "locked"}`)
	g.Expect(e.Obtain(t.Context(), name)).Error().To(MatchError(And(ContainSubstring("could not pull it"), ContainSubstring("the keychain is locked"))))

	for _, config := range []string{loggedIn, loggedIn + `, "credsStore": "locked"`, fmt.Sprintf(`"credsStore": "locked", "credHelpers": {%q: "open"}`, registry)} {
		stacktest.Must(t, stacktest.Write(ownDockerConfig(t, "{"+config+"}"), map[string]string{
			"docker-credential-open": fmt.Sprintf("#!/bin/sh\necho '{\"Username\": %q, \"Secret\": %q}'\n", user, password)}))
		var steps []string
		image, err := build(t, engine.Build{Step: func(step string) { steps = append(steps, step) }}, "FROM "+name+"\nENV BUILT="+rand.Text())
		g.Expect(err).NotTo(HaveOccurred(), config)
		g.Expect(image.Env).To(HaveKeyWithValue("PRIVATE", "yes"))
		g.Expect(steps).To(ContainElement("pulling " + name))
		dockerCLI(t, "rmi", name)
	}
}
