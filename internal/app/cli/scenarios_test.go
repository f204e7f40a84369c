package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

func scenarioText(id string) string {
	return "version: 1\nid: " + id + "\ntitle: it holds\nsteps:\n  - start: {session: a}\n"
}

func TestScenariosJoinTheGate(t *testing.T) {
	r := newRig(t)
	r.write("[ours]/p.yaml", plainProfile+"checks: [checks/*.yaml]\n")
	r.write("[ours]/checks/one.yaml", scenarioText("team/one"))
	r.write("[ours]/checks/.#one.yaml", "an editor's lock")
	r.write("two.yml", scenarioText("team/two"))
	ran := func() (ids []string) {
		for _, check := range r.plans[len(r.plans)-1].Checks {
			ids = append(ids, check.ID)
		}
		return ids
	}

	r.want("list --target [ours]/p.yaml", 0, "team/one")
	if r.want("run --target [ours]/p.yaml", 0); !slices.Contains(ran(), "team/one") || !slices.Contains(ran(), "G1/guard") {
		t.Errorf("the gate ran %v", ran())
	}
	r.statuses["team/two"] = verdict.Fail
	r.want("run --target [ours]/p.yaml two.yml [ours]/checks/one.yaml", 1, "repro two.yml")
	if strings.Join(ran(), " ") != "team/one team/two" || len(r.plans[1].Scenarios) != 2 {
		t.Errorf("two files ran %v", ran())
	}
	if r.want("run --failed", 1); strings.Join(ran(), " ") != "team/two" {
		t.Errorf("--failed ran %v", ran())
	}
	r.want("repro two.yml", 1, "team/two")
	r.write("waivers.yaml", "waivers: [{id: team/two, reason: known, expires: 2999-01-01}]")
	r.want("run two.yml --waivers waivers.yaml", 0, "WAIVED")
}

func TestBadScenariosExitTwo(t *testing.T) {
	r := newRig(t)
	r.write("typo.yaml", scenarioText("team/x")+"  - delte: {session: a}\n")
	r.write("taken.yaml", scenarioText("G1/x"))
	r.write("a.yaml", scenarioText("team/x"))
	r.write("b.yaml", scenarioText("team/x")+"  - list\n")
	r.write("empty.yaml", plainProfile+"checks: [gone/*.yaml]\n")
	r.want("run typo.yaml", 2, "typo.yaml:6", `"delete"`)
	r.want("repro missing.yaml", 2, "missing.yaml")
	r.want("run taken.yaml", 2, "the finding G1")
	r.want("run a.yaml b.yaml", 2, "that of a.yaml too")
	r.want("run --target empty.yaml", 2, "empty.yaml:3", "no file")
	r.want("explore --for 0s", 2, "--for must be above zero")
	if len(r.plans) > 0 {
		t.Errorf("something ran: %v", r.plans)
	}
}
