package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/report"
)

// The first release wrote the profile and the reports in testdata/released, and read that waiver file to do so. Only
// paths were shortened since. Never regenerate them: users hold files like these.
func releasedFiles(t *testing.T) *rig {
	dir, _ := filepath.Abs("testdata/released")
	r := newRig(t)
	if err := os.CopyFS("released", os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return r
}

// holds says whether now has every value that stored has.
func holds(now, stored any) bool {
	switch stored := stored.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range stored {
			if !holds(object[key], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := now.([]any)
		for i, value := range stored {
			if len(list) != len(stored) || !holds(list[i], value) {
				return false
			}
		}
		return true
	}
	return now == stored
}

func TestTheFirstReleasesReportsOpenWhole(t *testing.T) {
	r := releasedFiles(t)
	for _, name := range []string{"shard-1", "shard-2", "dead"} {
		path := "released/" + name + ".json"
		r.want("report render "+path, 0, "ACCEPT lint-only", "an open network")
		r.want("report render "+path+" --out "+name, 0)
		var stored, again any
		_ = json.Unmarshal([]byte(r.files(path)), &stored)
		_ = json.Unmarshal([]byte(r.files(name+"/report.json")), &again)
		if stored == nil || !holds(again, stored) {
			t.Errorf("%s lost something when it was written again", path)
		}
	}
	r.want("report diff released/shard-1.json shard-1", 0, "  none")
	r.want("report merge released/shard-1.json released/shard-2.json", 0, "WAIVED 6.2", "Inconclusive, and waived: the profile binds no pre-commit", "--seed 10\n")
	// A merge judges afresh, and that release had waived a stack that never started.
	r.want("report merge released/dead.json", 3, "no waiver covers a stack that did not start")
}

func TestTheFirstReleasesProfileAndWaiversOpenWhole(t *testing.T) {
	r := releasedFiles(t)
	p, err := profile.Load("released/thothcheck.yaml")
	if err != nil || p.Stack.Dockerfile != "Dockerfile" || len(p.Stack.Hide) != 4 || !strings.HasSuffix(p.Checkout, "released/app") {
		t.Errorf("%+v, %v", p, err)
	}
	r.want("run --target released/thothcheck.yaml", 0)

	stored, err := report.Read("released/shard-1.json")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir("released")
	lint := []catalog.Finding{{ID: "6.2", Checks: []catalog.Check{{ID: "6.2/tests-are-clean"}, {ID: "6.2/pre-commit-refuses"}}}}
	if waivers, err := readWaivers("waivers.yaml", lint); err != nil || !reflect.DeepEqual(waivers, stored.Policy.Waivers) {
		t.Errorf("read %+v, %v; the first release read %+v", waivers, err, stored.Policy.Waivers)
	}
}
