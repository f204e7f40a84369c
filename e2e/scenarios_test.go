//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/fixtures/mutants"
)

// withPlanted stages the reference with planted faults on, and returns its profile and every planted fault.
func withPlanted(t *testing.T, names ...string) (string, []mutants.Planted) {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	set, err := mutants.Load()
	check(err)
	faults, err := set.AddPlanted()
	check(err)
	build, err := set.Build(names...)
	check(err)
	build.Driver = driver()
	path, err := set.Stage(t.Context(), build, filepath.Join(t.TempDir(), "build"))
	check(err)
	return path, faults
}

func TestSavedScenariosPassOnTheReference(t *testing.T) {
	path, faults := withPlanted(t)
	args := []string{"--target", path, "--storage", "postgres", repoPath(t, "internal", "scenario", "testdata", "version-1.yaml")}
	for _, fault := range faults {
		args = append(args, fault.Scenario)
	}
	result, stored := runGate(t, args...)
	result.want(t, 0)
	if statuses := stored.statuses(); len(statuses) != len(faults)+3 || statuses["planted"] != "pass" || statuses["format"] != "pass" {
		t.Errorf("got %v", statuses)
	}
}

// The faults that show only when a long wait runs out are left to `make selftest`.
func TestSavedScenariosShowTheirFaults(t *testing.T) {
	path, faults := withPlanted(t, mutants.AllPlanted)
	args, breaks := []string{"--target", path, "--storage", "files"}, map[string]string{}
	for _, fault := range faults {
		if strings.HasPrefix(fault.Breaks, "content/") || strings.HasPrefix(fault.Breaks, "delivery/") || fault.Name == "swallowed-save" {
			args, breaks["planted/"+fault.Name] = append(args, fault.Scenario), fault.Breaks
		}
	}
	result, stored := runGate(t, args...)
	result.want(t, 1)
	for id, rule := range breaks {
		if check := stored.check(t, id); check.Status != "fail" || !strings.Contains(check.Message, rule) {
			t.Errorf("%s is %s, and should break %s: %s", id, check.Status, rule, check.Message)
		}
	}
}

// The search begins with a saved scenario that has steps to spare, so that what it finds does not depend on its luck.
func TestASearchShrinksConfirmsAndSaves(t *testing.T) {
	broken, _ := withPlanted(t, "swallowed-save")
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "out", "scenarios"), 0o755); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(dir, "out", "scenarios", "old.yaml"), "version: 1\nid: old/one\ntitle: x\nsteps: [list, fail_tht, save_setting]\n")
	thothcheck(t, dir, "explore", "--target", broken, "--driver", driver(), "--storage", "files", "--seed", "1", "--jobs", "1", "--scenarios", "6", "--out", "out").
		want(t, 1, "confirmed  acknowledgement/setting-serial")
	var stored struct {
		Exploration struct {
			Violations []struct {
				Promise, File     string
				Steps, Reproduced int
			}
		}
	}
	if err := json.Unmarshal([]byte(readFile(t, filepath.Join(dir, "out", "report.json"))), &stored); err != nil {
		t.Fatal(err)
	}
	found := stored.Exploration.Violations
	if len(found) != 1 || found[0].Promise != "acknowledgement" || found[0].Steps != 2 || found[0].Reproduced == 0 {
		t.Fatalf("found %+v", found)
	}
	thothcheck(t, dir, "repro", found[0].File, "--target", broken, "--driver", driver()).want(t, 1, `was saved, but then the setting reads as ""`)
	thothcheck(t, dir, "repro", found[0].File, "--target", "reference", "--driver", driver()).want(t, 0)
}

func TestAToolThatDoesHalfOfItsWorkBreaksContent(t *testing.T) {
	path, _ := withPlanted(t)
	gate, plan := filepath.Join(filepath.Dir(path), "harness", ".pi", "extensions", "tht-gate.js"), `await store("cte_plan.json"`
	writeFile(t, gate, strings.Replace(readFile(t, gate), plan, `if (sql.includes("$(")) throw new Error("no"); `+plan, 1))
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "half.yaml"),
		"version: 1\nid: team/half\ntitle: x\nsteps:\n  - start: {session: a}\n  - call: {session: a, tool: write_cte_sql, awkward: syntax}\n")
	thothcheck(t, dir, "repro", "half.yaml", "--target", path, "--driver", driver()).want(t, 1, "content/whole-effect", "the tool write_cte_sql ends")
}

func TestAShortSearchAcceptsTheReference(t *testing.T) {
	dir := t.TempDir()
	thothcheck(t, dir, "explore", "--target", "reference", "--driver", driver(), "--seed", "1", "--jobs", "2", "--scenarios", "24", "--out", "out").want(t, 0)
}

func TestASearchWithAWrongEventsRouteIsInconclusive(t *testing.T) {
	path, _ := withPlanted(t)
	dir := filepath.Dir(path)
	writeFile(t, filepath.Join(dir, "p.yaml"), "extends: thothcheck.yaml\noperations: {events: {http: GET /typo}}\n")
	thothcheck(t, dir, "explore", "--target", "p.yaml", "--driver", driver(), "--storage", "files", "--seed", "1", "--scenarios", "12").
		want(t, 3, "operations.events")
}

func TestAClientThatReconnectsTwiceAtOnceHasOneStream(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "twice.yaml"), `version: 1
id: team/twice
title: x
steps:
  - create: {session: a}
  - subscribe: {session: a, client: tab}
  - together: [reconnect: {client: tab}, reconnect: {client: tab}]
  - start: {session: a}
`)
	thothcheck(t, dir, "repro", "twice.yaml", "--target", "reference", "--driver", driver()).want(t, 0, "ACCEPT")
}
