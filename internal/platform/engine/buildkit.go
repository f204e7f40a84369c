package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/thothcheck/thothcheck/internal/platform/rundir"
)

var (
	// buildStep matches the line with which buildx announces a step, as in "#7 [web 2/5] RUN npm ci".
	buildStep = regexp.MustCompile(`^#\d+ (\[[^]]*\d+/\d+\] .*)`)
	// stockSyntax matches Docker's own Dockerfile front end, of which BuildKit has a copy built in.
	stockSyntax = regexp.MustCompile(`^(docker\.io/)?docker/dockerfile([:@]|$)`)
)

// whyNoBuildKit is empty when BuildKit can be used.
func whyNoBuildKit(ctx context.Context) string {
	if on, err := strconv.ParseBool(os.Getenv("DOCKER_BUILDKIT")); err == nil && !on {
		return "DOCKER_BUILDKIT turns it off"
	}
	if exec.CommandContext(ctx, "docker", "buildx", "version").Run() != nil {
		return "`docker buildx version` fails: install the docker command and its buildx plugin"
	}
	return ""
}

func (e *Engine) buildWithBuildKit(ctx context.Context, b Build, text, name string) error {
	dockerfile := b.path()
	if frontEnd, _, place, isNamed := parser.DetectSyntax([]byte(text)); isNamed {
		if _, err := e.Obtain(ctx, frontEnd); err != nil && !stockSyntax.MatchString(frontEnd) {
			return fmt.Errorf("%s needs another image: %w", b.Dockerfile, err)
		} else if err != nil {
			b.Step("reading the Dockerfile with BuildKit's built-in syntax: " + err.Error())
			dir, remove, err := rundir.Scratch()
			if err != nil {
				return err
			}
			defer remove()
			dockerfile = filepath.Join(dir, "Dockerfile")
			ignored, _ := os.ReadFile(IgnoreFile(b.Context, b.Dockerfile))
			lines := strings.Split(text, "\n")
			lines[place[0].Start.Line-1] = "#"
			if err := errors.Join(os.WriteFile(dockerfile, []byte(strings.Join(lines, "\n")), 0o600),
				os.WriteFile(dockerfile+".dockerignore", ignored, 0o600)); err != nil {
				return err
			}
		}
	}
	// The default builder is the engine's own. Another one would not see the engine's images.
	args := []string{"buildx", "build", "--builder=default", "--load", "--progress=plain", "--tag=" + name, "--label=" + builtLabel + "=true",
		"--file=" + dockerfile, "--target=" + b.Stage}
	if b.Platform != "" {
		args = append(args, "--platform="+b.Platform)
	}
	for arg, value := range b.Args {
		args = append(args, "--build-arg="+arg+"="+value)
	}
	return runBuildx(ctx, append(args, b.Context), b.Step)
}

func runBuildx(ctx context.Context, args []string, step func(string)) error {
	cmd := exec.CommandContext(ctx, "docker", args...)
	// An attestation would make the image a list, with a new id at each build. The platform is the profile's to choose.
	cmd.Env = append(os.Environ(), "BUILDX_NO_DEFAULT_ATTESTATIONS=1", "DOCKER_DEFAULT_PLATFORM=")
	// The docker command does not pass a signal on to its plugin.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	cmd.WaitDelay = 10 * time.Second
	progress, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	var output strings.Builder
	seen := map[string]bool{}
	for lines := bufio.NewReader(progress); err == nil; {
		var line string
		line, err = lines.ReadString('\n')
		output.WriteString(line)
		if found := buildStep.FindStringSubmatch(line); found != nil && !seen[found[1]] {
			seen[found[1]] = true
			step(found[1])
		}
	}
	if err := cmd.Wait(); err != nil {
		return withOutput(fmt.Errorf("docker buildx build: %w", err), output.String())
	}
	return nil
}
