package report

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func names(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return strings.Join(found, " ")
}

func TestWriteThenRead(t *testing.T) {
	dir, written := filepath.Join(t.TempDir(), "new"), sample("text", catalog.Shard{})
	if err := written.Write(dir); err != nil {
		t.Fatal(err)
	}
	if got := names(t, dir); got != "junit.xml report.html report.json summary.md" {
		t.Errorf("the folder holds %s", got)
	}
	if read, err := Read(dir); err != nil || !reflect.DeepEqual(read, written) {
		t.Errorf("read %+v, %v", read, err)
	}
	if err := SetAside(dir); err != nil || names(t, dir) != "junit.xml.previous report.html.previous report.json.previous summary.md.previous" {
		t.Errorf("after SetAside: %s, %v", names(t, dir), err)
	}
	if DropAside(dir); names(t, dir) != "" {
		t.Errorf("after DropAside: %s", names(t, dir))
	}
}

func TestAFailedWriteLeavesNoFile(t *testing.T) {
	dir, r := t.TempDir(), sample("text", catalog.Shard{})
	r.Started = r.Started.AddDate(10000, 0, 0) // Only the last format, JSON, cannot spell this year.
	if err := r.Write(dir); err == nil || names(t, dir) != "" {
		t.Errorf("%v, leaving %s", err, names(t, dir))
	}
}

// The file was written by the first release. Never regenerate it: users hold reports like it.
func TestASchema1ReportStillOpens(t *testing.T) {
	r, err := Read("testdata/schema1.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range formats(r) {
		contains(t, render(t, format), "two artifacts are gone", "waivers.yaml:5")
	}
	contains(t, render(t, r.HTML), "data:image/png;base64,", "SIGKILL", "c0ffee", "failing differently")
	stored := r.Judgement
	if r.Judge(); !reflect.DeepEqual(r.Judgement, stored) || r.Verdict != verdict.Reject {
		t.Errorf("judged again, it gives %+v", r.Judgement)
	}
}

func TestBadReportsAreRefusedWithTheCause(t *testing.T) {
	good := render(t, sample("text", catalog.Shard{}).JSON)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good)
	for content, want := range map[string]string{
		"\uFEFF" + good: "", utf16: "", strings.Replace(good, "{", `{"added_later": [1],`, 1): "",
		"": "cut off", good[:len(good)/2]: "cut off", good + good: "after top-level value", "<html>": "not a report.json",
		`{"name": "a package"}`: `no "schema"`, "[]": `no "schema"`, `{"schema": 2, "findings": 3}`: "schema 2",
		`{"schema": 1, "verdict": "accept"}`:                            "no findings",
		strings.Replace(good, `"reject"`, `"fine"`, 1):                  `"fine" is not a verdict`,
		strings.Replace(good, `"status": "skipped"`, `"status": ""`, 1): "unknown status",
		strings.ReplaceAll(good, "5.1/also-blocked", "5.1/blocked"):     "listed twice",
	} {
		path := filepath.Join(t.TempDir(), "given.json")
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); (err == nil) != (want == "") {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		} else if err != nil {
			contains(t, err.Error(), path, want)
		}
	}
}
