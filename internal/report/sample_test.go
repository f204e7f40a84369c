package report

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

var started = time.Date(2030, 6, 15, 2, 0, 0, 0, time.UTC)

var sampleCatalog = []catalog.Finding{
	{ID: "4.5", Severity: catalog.Low, Title: "Garbage counts as success", Checks: []catalog.Check{
		{ID: "4.5/waived", Tier: catalog.Required}, {ID: "4.5/skipped", Tier: catalog.Required}, {ID: "4.5/passes", Tier: catalog.Required},
	}},
	{ID: "5.1", Severity: catalog.High, Title: "A crash loses artifacts", Where: "harness/tht/cli/phase_cmd.py:124, the reopen", Checks: []catalog.Check{
		{ID: "5.1/fails", Tier: catalog.Required, Title: "survives a kill"}, {ID: "5.1/hardening", Tier: catalog.Hardening},
		{ID: "5.1/blocked", Tier: catalog.Required}, {ID: "5.1/also-blocked", Tier: catalog.Required},
	}},
}

// sample is a judged report with every status, in which text is all that the target said.
func sample(text string, shard catalog.Shard) *Report {
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 3, 2)))
	seen := evidence.Evidence{
		Timeline: []evidence.Entry{
			{At: started, Lane: evidence.Step, Text: "a session is at F7"},
			{At: started.Add(time.Second), Lane: evidence.Tht, Text: text, Key: true},
			{At: started.Add(2 * time.Second), Lane: evidence.Fault, Text: "SIGKILL", Key: true},
		},
		Sweep:       []evidence.CrashPoint{{Before: text, Outcome: text, Window: true}, {Before: "rename", Outcome: "reopened", Sound: true}},
		Screenshots: []evidence.Screenshot{{Caption: text, PNG: picture.Bytes()}, {Caption: "not a picture", PNG: []byte("<svg/>")}},
		Notes:       []string{text},
	}
	results := map[string]verdict.Result{
		"4.5/waived":       {Status: verdict.Fail, Expected: "not ok", Observed: text},
		"4.5/skipped":      {Status: verdict.Skipped, Reason: text},
		"4.5/passes":       {Status: verdict.Pass},
		"5.1/fails":        {Status: verdict.Fail, Expected: "every artifact", Observed: text, Evidence: seen},
		"5.1/hardening":    {Status: verdict.Fail, Expected: text, Observed: "a torn file"},
		"5.1/blocked":      {Status: verdict.Inconclusive, Reason: text, LookAt: "thothcheck.yaml:12"},
		"5.1/also-blocked": {Status: verdict.Inconclusive, Reason: text, LookAt: "thothcheck.yaml:12"},
	}
	all, _ := catalog.Select(sampleCatalog, nil, "")
	planned := map[string]int{}
	for _, check := range all {
		planned[check.ID] = 0
	}
	var ran []verdict.Result
	for _, check := range shard.Of(all) {
		result := results[check.ID]
		result.Check, result.Storage, result.Repeat, result.Seconds = check.ID, "postgres", 1, 1.5
		planned[check.ID], ran = 1, append(ran, result)
	}
	r := &Report{
		Schema: Schema, Version: "v1.0.0", Started: started, Seconds: 12, Seed: 7, Shard: shard, Storages: []string{"postgres"}, Repeat: 1,
		Notes: []string{text},
		Target: Target{
			Name: "sample", Driver: "docker", Image: "sha256:aaaa", Commit: "c0ffee", ProfileHash: "sha256:bbbb", PiVersion: text,
			Flags: []string{"--target", "it's here.yaml"},
		},
		Policy: verdict.Policy{FailOn: catalog.Low, Waivers: []verdict.Waiver{
			{ID: "4.5/waived", Reason: "next release", Expires: "2030-07-01"},
			{ID: "4.5/passes", Reason: "fixed since", Expires: "2030-07-01", Source: "waivers.yaml:5"},
		}},
		Against: &Baseline{Target: "sample", Started: started.AddDate(0, 0, -1), Checks: []verdict.Earlier{
			{Check: "5.1/fails", Status: verdict.Fail, Observed: "earlier, " + text},
		}},
	}
	r.SetResults(sampleCatalog, planned, ran)
	r.Judge()
	return r
}

func render(t *testing.T, format func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := format(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func (r *Report) text(w io.Writer) error {
	Terminal{Out: w}.Summary(r)
	Terminal{Out: w}.Evidence(r)
	return nil
}

func formats(r *Report) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{
		"text": r.text, "junit": r.JUnit, "markdown": r.Markdown, "html": r.HTML, "github": r.Annotations,
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// hostile tries to be markup or a command in every format.
const hostile = "</dd></details><script>window.owned=1</script><img src=x onerror=window.owned=1>\" onload=\"window.owned=1\n" +
	"```\n````\n# heading @everyone [link](http://127.0.0.1/) `tick` | cell\n" +
	"::error::injected\n \u00a0::add-mask::x\r::stop-commands::x ##[error]old %0A\n" +
	"\x1b[2J\x1b]0;title\x07\u009b31m\x00\x08\x7f \xff\xfe \u202eright \u2028 ]]></failure> \uffff"
