//go:build e2e

package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

// runAction runs the judging step of action.yml as a runner would, and returns its outputs and its summary.
func runAction(t *testing.T, dir string, with map[string]string) (result outcome, outputs map[string]string, summary string) {
	t.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				ID, Run string
				Env     map[string]string
			}
		}
	}
	stacktest.Must(t, yaml.Unmarshal([]byte(readFile(t, repoPath(t, "action.yml"))), &action))
	inputs, temp := map[string]string{}, t.TempDir()
	for name, input := range action.Inputs {
		inputs[name] = input.Default
	}
	maps.Copy(inputs, with)
	outputFile, summaryFile := writeFile(t, filepath.Join(temp, "output"), ""), writeFile(t, filepath.Join(temp, "summary"), "")
	for _, step := range action.Runs.Steps {
		if step.ID != "judge" {
			continue
		}
		cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GITHUB_ACTIONS=true", "GITHUB_ACTION_PATH="+repoPath(t), "RUNNER_TEMP="+temp,
			"GITHUB_OUTPUT="+outputFile, "GITHUB_STEP_SUMMARY="+summaryFile)
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+inputs[strings.TrimSuffix(strings.TrimPrefix(value, "${{ inputs."), " }}")])
		}
		result = finish(t, cmd)
	}
	outputs = map[string]string{}
	for line := range strings.Lines(readFile(t, outputFile)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		outputs[name] = value
	}
	return result, outputs, readFile(t, summaryFile)
}

// This follows examples/github/nightly.yml through two nights, the second with a regression of a check that does not decide.
func TestTheActionCarriesABaselineThroughShards(t *testing.T) {
	g, baseline := NewWithT(t), ""
	for _, night := range []struct {
		target string
		exit   int
		says   string
	}{{"reference", 0, "ACCEPT"}, {"reference:4.5", 1, "%0A" + failingCheck + " fails now where it passed"}} {
		dir := t.TempDir()
		stacktest.Must(t, os.Mkdir(filepath.Join(dir, "shards"), 0o755))
		for _, shard := range []string{"1", "2"} {
			restored := filepath.Join(t.TempDir(), "baseline.json")
			if baseline != "" {
				writeFile(t, restored, baseline)
			}
			_, outputs, _ := runAction(t, dir, map[string]string{"command": "nightly", "args": "--target " + night.target + " --driver " + driver() +
				" --shard " + shard + "/2 --baseline " + restored + " --repeat 1 --storage files --fail-on high 4.5 " + passingCheck})
			stacktest.Must(t, os.Rename(outputs["out"], filepath.Join(dir, "shards", shard)))
		}
		result, outputs, summary := runAction(t, dir, map[string]string{"command": "report merge", "args": "shards/*"})
		result.want(t, night.exit, night.says)
		g.Expect(outputs["exit-code"]).To(Equal(strconv.Itoa(night.exit)))
		g.Expect(summary).To(Equal(readFile(t, filepath.Join(outputs["out"], "summary.md"))))
		baseline = readFile(t, filepath.Join(outputs["out"], "report.json"))
	}
}
