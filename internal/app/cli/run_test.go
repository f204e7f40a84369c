package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/thothcheck/thothcheck/internal/app/runner"
	"github.com/thothcheck/thothcheck/internal/report"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestExitCodes(t *testing.T) {
	r := newRig(t)
	r.statuses["3.1/garbage"], r.statuses["3.10/replay"] = verdict.Fail, verdict.Inconclusive
	r.want("run", 3, "INCONCLUSIVE mine", "[5/5] pass", "seed ")
	r.want("run --fail-on medium --seed 0", 0, "ACCEPT mine", "open      3.1/garbage", "] open ", "seed 0\n")
	r.want("run --strict --seed 5", 1, "thothcheck repro 3.1/garbage --target thothcheck.yaml --driver local --seed 5\n")
	r.want("run 3.1 --strict --tier required", 0)
	r.want("run 3.1/garbage --driver local", 1, "--target thothcheck.yaml --driver local --seed")
	r.want("run 3.1 --shard 3/3", 0, "no deciding check ran; this is only shard 3/3")
	r.want("run G1 --bisect", 0)
	r.want("run 3.1/garbage --bisect", 1)
	r.want("run 3.10 --bisect", 125)
	r.want("run 3.10 --bisect=false", 3)
	t.Setenv("GITHUB_ACTIONS", "true")
	r.want("run --strict", 1, "\n::error title=3.1/garbage")
}

func TestBadInputStartsNothingAndLeavesNoAccept(t *testing.T) {
	for line, cause := range map[string]string{
		"9.9": "the nearest is", "--bogus": "unknown flag", "--driver podman": "one of auto, docker, local", "--jobs 0": "--jobs",
		"--repeat x": "--repeat", "--repeat 0": "--repeat", "--shard 3/2": "not a shard", "--target=": "--target is empty",
		"--target gone.yaml": "gone.yaml", "--target bad.yaml": "bad.yaml:2", "--target reference:G1": "no such defect",
		"--waivers gone.yaml": "gone.yaml", "--against bad.yaml": "not a report", "--against=": "--against is empty",
		"--tier hardening": "nothing to decide", "3.10 --fail-on high": "nothing to decide", "G1 --tier hardening": "no check is selected",
		"3.10 --target lacking.yaml": "lacks replay", "--storage postgres --target lacking.yaml": "files only",
	} {
		t.Run(line, func(t *testing.T) {
			r := newRig(t)
			r.write("bad.yaml", "name: x\nstak: {}\n")
			r.write("lacking.yaml", plainProfile+"lacks: {postgres: files only, replay: none}")
			r.want("run --out o", 0)
			earlier := r.files("o/report.json")
			r.want("run "+line+" --out o", 2, cause)
			r.want("run "+line+" --out=o", 2, cause)
			if len(r.plans) != 1 || r.files("o/*.json")+r.files("o/*.xml")+r.files("o/*.md")+r.files("o/*.html") != "" {
				t.Error("something was started, or an earlier report is still in place")
			}
			if r.files("o/report.json.previous") != earlier {
				t.Error("the earlier report was lost")
			}
			if line == "--target gone.yaml" || line == "--target bad.yaml" {
				r.want("run "+line+" --bisect", 125) // Another commit may have a good profile.
			} else {
				r.want("run "+line+" --bisect", 128)
			}
		})
	}
}

func TestRunNeverFallsBackToTheReference(t *testing.T) {
	r := newRig(t)
	_ = os.Remove(defaultProfile)
	if r.want("run", 2, "no --target"); len(r.staged) > 0 {
		t.Errorf("staged %q", r.staged)
	}
}

func TestAnOutThatCannotBeWrittenStopsTheRunFirst(t *testing.T) {
	r := newRig(t)
	if r.want("run --out thothcheck.yaml/below", 2, "--out"); len(r.plans) > 0 {
		t.Error("the run was started")
	}
}

func TestATargetWithoutPostgresRunsOnFiles(t *testing.T) {
	r := newRig(t)
	r.write(defaultProfile, plainProfile+"lacks: {postgres: files only}")
	if r.want("run", 0); !slices.Equal(r.plans[0].Storages, []string{"files"}) {
		t.Errorf("ran on %q", r.plans[0].Storages)
	}
}

func TestAgainstMayPointIntoOut(t *testing.T) {
	r := newRig(t)
	r.want("run", 0)
	r.statuses["3.1/garbage"] = verdict.Fail
	r.want("run 9.9 --against thothcheck-out/report.json", 2)
	r.want("run --against thothcheck-out", 1, "was set aside", "newly broken")
	r.want("run --against thothcheck-out/report.json", 0, "  none")
	if r.files("thothcheck-out/*.previous") != "" {
		t.Error("an earlier report outlived a finished run")
	}
}

func TestARunnerThatBreaksIsNeverAccepted(t *testing.T) {
	r := newRig(t)
	r.during = func(o *runner.Outcome) error { o.Results = o.Results[1:]; return nil }
	r.want("run", 3, "1 deciding check was not judged")
	r.during = func(*runner.Outcome) error { return errors.New("unsuited") }
	r.want("run", 2, "unsuited")
	r.want("run --bisect", 125)
	r.during = func(*runner.Outcome) error { panic("a bug") }
	r.want("run", 3, "internal error: a bug")
	r.want("run --bisect", 125)
}

func TestAnInterruptedRunWritesAPartialReport(t *testing.T) {
	for signal, exit := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		r := newRig(t)
		ctx, cancel := context.WithCancelCause(t.Context())
		r.ctx, r.during = ctx, func(o *runner.Outcome) error {
			cancel(Interrupt{signal})
			o.Results = o.Results[:2]
			return nil
		}
		r.want("run", exit, "the run was interrupted")
		partial, err := report.Read(defaultOut)
		if err != nil || partial.Complete || partial.Verdict != verdict.Unsure || partial.Findings[0].Checks[0].Status != verdict.Pass {
			t.Errorf("%+v, %v", partial, err)
		}
	}
}

func TestNoOutputShowsASecret(t *testing.T) {
	r := newRig(t)
	t.Setenv("TOKEN", `hunter"2 /x`)
	t.Setenv("GITHUB_ACTIONS", "true")
	r.write(defaultProfile, plainProfile+`headers: {X-Mine: "${TOKEN}"}`)
	r.statuses["G1/guard"], r.statuses["3.10/replay"] = verdict.Fail, verdict.Inconclusive
	r.said = `hunter"2 /x hunter%222+%2Fx "hunter\"2 /x" postgres://u:hunter3@db Bearer hunter4444 hunter6 ` + "\x1b[2J"
	r.during = func(o *runner.Outcome) error {
		o.Secrets, o.Results[len(o.Results)-1].Observed = []string{"hunter5"}, "made up: hunter5"
		o.Kept = &runner.Kept{Commands: []string{"psql hunter5"}}
		return nil
	}
	all := r.want("run", 1, "[redacted]") + r.files("thothcheck-out/*") + r.want("repro G1 --keep", 1, "psql [redacted]")
	r.write("port.yaml", `stack: {command: [x], port: "${TOKEN}"}`)
	all += r.want("run --target port.yaml", 2, "must be a whole number")
	if at := strings.Index(all, "hunter"); at >= 0 || strings.Contains(all, "\x1b") {
		t.Errorf("a secret or an escape is shown: %.80q", all[max(at, 0):])
	}
}

func TestTheReportNamesTheCommit(t *testing.T) {
	r := newRig(t)
	judged := func(flags string) report.Target {
		r.want("run G1 "+flags, 0)
		stored, err := report.Read(defaultOut)
		if err != nil {
			t.Fatal(err)
		}
		return stored.Target
	}
	r.git("init", "-q")
	r.git("add", ".")
	r.git("commit", "-qm", "first")
	index := r.files(".git/index")
	r.write(defaultProfile, plainProfile) // The same text, with a later time.
	r.write("untracked/p.yaml", plainProfile)
	if target := judged(""); target.Commit != r.git("rev-parse", "HEAD") || target.Dirty {
		t.Errorf("clean: %+v", target)
	}
	if target := judged("--target untracked/p.yaml"); target.Commit != "" {
		t.Errorf("a folder that is not in the repository: %+v", target)
	}
	r.write(defaultProfile, plainProfile+"# edited\n")
	if target := judged(""); !target.Dirty || r.files(".git/index") != index {
		t.Errorf("the edit was missed, or git's index was written: %+v", target)
	}
}

func TestOnlyTheCommandLineLetsATargetRunUnisolated(t *testing.T) {
	r := newRig(t)
	r.write(defaultProfile, "name: reference\nstack: {command: [backend]}\n")
	for flags, want := range map[string]bool{"": false, " --unisolated": true, " --target reference": true} {
		r.want("run G1"+flags, 0)
		if got := r.plans[len(r.plans)-1].Unisolated; got != want {
			t.Errorf("with the flags %q, the target may run unisolated: %t", flags, got)
		}
	}
}
