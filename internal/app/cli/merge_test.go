package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/app/runner"
)

const shardProfile = `checkout: ${DIR}
stack:
  command: ["${BACKEND}"]
  dockerfile: Dockerfile
  build_args: {FLAVOUR: "${FLAVOUR}"}
  env: {MODE: "${MODE}", API_TOKEN: "${MINE}", SRC: "${DIR}/src", PORT: "${LISTEN}"}
  hide: [workspaces/*.yaml]
`

// TestAMergeTellsBuildsApart runs each shard on a machine of its own, and changes one thing on the second.
func TestAMergeTellsBuildsApart(t *testing.T) {
	setenv := func(name, value string) func(*rig) { return func(r *rig) { r.Setenv(name, value) } }
	write := func(paths ...string) func(*rig) {
		return func(r *rig) {
			for _, path := range paths {
				r.write(path, "changed")
			}
		}
	}
	for _, c := range []struct {
		name, driver string
		change       func(*rig)
		differs      string
	}{
		{"only the machine", "local", write(), ""},
		{"only the machine and the built image's id", "docker", write(), ""},
		{"byproducts", "local", write("two/src/__pycache__/a.pyc", "two/node_modules/a/index.js", "two/env/pyvenv.cfg", "two/shard.log",
			"two/shard-1/report.json", "two/.env", "two/workspaces/live.yaml"), ""},
		{"what a night leaves", "local", func(r *rig) {
			r.write("two/out/baselines/1.json", "{}")
			r.write("two/out/scenarios/a.yaml", scenarioText("a/b")+"about: Found by thothcheck explore, on files storage.\n")
		}, ""},
		{"the target's own scenarios", "local", write("two/scenarios/a.yaml"), "the checkout's scenarios/"},
		{"a file that Docker ignores", "docker", write("two/notes/a.txt"), ""},
		{"the same file, on the local driver", "local", write("two/notes/a.txt"), "the checkout's notes/"},
		{"a source file", "docker", write("two/src/app.js"), "the checkout's src/"},
		{"built output", "local", write("two/dist/server.js"), "the checkout's dist/"},
		{"an ignored Dockerfile", "docker", write("two/Dockerfile"), "the Dockerfile"},
		{"a program outside the checkout", "local", write("two-bin/backend"), "${BACKEND}"},
		{"a build argument", "docker", setenv("FLAVOUR", "other"), "${FLAVOUR}"},
		{"a switch", "local", setenv("MODE", "hunter2"), "${MODE}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			here, _ := os.Getwd()
			r.write(defaultProfile, shardProfile)
			for i, machine := range []string{"one", "two"} {
				for _, path := range []string{"/src/app.js", "/Dockerfile", "-bin/backend"} {
					r.write(machine+path, "the same")
				}
				r.write(machine+"/.dockerignore", "notes\nDockerfile\n")
				for name, value := range map[string]string{"DIR": here + "/" + machine, "BACKEND": here + "/" + machine + "-bin/backend",
					"FLAVOUR": "plain", "MODE": "hunter1", "MINE": "hunter-" + machine, "LISTEN": "800" + "12"[i:i+1]} {
					t.Setenv(name, value)
				}
				if i == 1 {
					c.change(r)
				}
				r.during = func(o *runner.Outcome) error { o.Driver, o.Image = c.driver, "sha256:"+machine; return nil }
				r.want("run --shard "+"12"[i:i+1]+"/2 --out out-"+machine, 0)
			}
			if c.differs == "" {
				r.want("report merge out-one out-two", 0)
			} else {
				r.want("report merge out-one out-two", 2, "different targets", c.differs)
			}
			if strings.Contains(r.files("out-*/*"), "hunter") {
				t.Error("a report holds a variable's value")
			}
		})
	}
}

func TestAMergeKnowsANamedImageByItsID(t *testing.T) {
	r := newRig(t)
	r.write(defaultProfile, "stack: {image: '${IMAGE}'}")
	r.git("init", "-q")
	r.git("add", ".")
	r.git("commit", "-qm", "first")
	shard := func(shard, tag, id string) {
		t.Setenv("IMAGE", tag)
		r.during = func(o *runner.Outcome) error {
			o.Driver, o.Image, o.NamedImages = "docker", id, map[string]string{"backend": id}
			return nil
		}
		r.want("run --shard "+shard+"/2 --out "+shard, 0)
	}
	shard("1", "app:latest", "sha256:a")
	shard("2", "app:v1", "sha256:a")
	r.want("report merge 1 2", 0)
	shard("2", "app:latest", "sha256:b")
	r.want("report merge 1 2", 2, "the image of backend")
}

func TestShardsOfTheReferenceMergeAcrossMachinesAndNotAcrossVariants(t *testing.T) {
	r := newRig(t)
	r.want("run --target reference --shard 1/2 --out 1", 0)
	r.want("run --target reference --shard 2/2 --out 2", 0)
	r.write("2/report.json", strings.Replace(r.files("2/report.json"), `"profile_hash": "sha256:`, `"profile_hash": "other tools:`, 1))
	r.want("report merge 1 2", 0)
	r.want("run --target reference:3.1 --shard 2/2 --out 2", 0)
	r.want("report merge 1 2", 2, "different targets")
}

func TestAMergeNeverLosesItsInputs(t *testing.T) {
	r := newRig(t)
	r.want("run --shard 1/2", 0)
	r.want("run --shard 2/2 --out 2", 0)
	first := r.files(defaultOut + "/*")
	for _, line := range []string{defaultOut, defaultOut + "/report.json gone", "./" + defaultOut + " 2 --bogus", "--out " + defaultOut + " " + defaultOut} {
		if r.want("report merge "+line, 2); r.files(defaultOut+"/report.json") == "" || r.files(defaultOut+"/*") != first {
			t.Fatalf("merge %s moved its input", line)
		}
	}
	r.want("report merge "+defaultOut+" 2", 0, "a copy of it is kept")
	r.want("report merge "+defaultOut+"/report.json.previous", 2, "shard 2/2 is missing")
	r.want("report merge "+defaultOut+"/report.json.previous 2", 0)
	r.want("report merge "+defaultOut+"/report.json.previous 2", 0)
}
