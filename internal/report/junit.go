package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// JUnit writes junit.xml, with a suite for each finding and a case for each check. The file is red
// exactly when the verdict is not accept: a check that did not pass and does not decide is skipped.
// It has only the elements and attributes that both Ant's schema and Jenkins's allow.
func (r *Report) JUnit(w io.Writer) error {
	var document junit.Testsuites
	addSuite := func(name, output string, cases []junit.Testcase) {
		suite := junit.Testsuite{Name: name, Package: "thothcheck", ID: len(document.Suites), Hostname: "localhost",
			Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05"), SystemOut: &junit.Output{Data: output}, SystemErr: &junit.Output{}}
		suite.AddProperty("target", oneLine(r.Target.Name))
		suite.AddProperty("verdict", string(r.Verdict))
		suite.AddProperty("seed", r.seeds())
		if r.Target.networkOpen() {
			suite.AddProperty("network", openNetwork)
		}
		total := 0.0
		for _, c := range cases {
			seconds, _ := strconv.ParseFloat(c.Time, 64) // A case that is no check took none.
			c.Time, total = fmt.Sprintf("%.3f", seconds), total+seconds
			suite.AddTestcase(c)
		}
		suite.Time = fmt.Sprintf("%.3f", total)
		if cases != nil {
			document.Suites = append(document.Suites, suite)
		}
	}

	for _, finding := range r.Findings {
		var cases []junit.Testcase
		for _, check := range finding.Checks {
			if isShown(check) {
				cases = append(cases, r.junitCase(item{finding, check}))
			}
		}
		s := standingOf(finding)
		addSuite(oneLine(s.ID+" "+s.Title), strings.TrimSpace(oneLine(s.Label+": "+s.Says)+"\n"+plainFields(s.SignOff()...)), cases)
	}
	addSuite("run", plain(r.showExploration), r.junitRunCases())
	// A skipped case is what a CI system's page shows.
	var omitted []junit.Testcase
	for _, o := range r.Omissions() {
		name := oneLine(clip(o.Text, lineRunes))
		omitted = append(omitted, junit.Testcase{Name: name, Classname: "thothcheck.not_judged", Skipped: &junit.Result{Message: o.String()}})
	}
	addSuite("Not judged", "", omitted)
	_, err := io.WriteString(w, xml.Header)
	return cmp.Or(err, document.WriteXML(w))
}

func (r *Report) junitCase(it item) junit.Testcase {
	seconds := 0.0
	for _, run := range it.Runs {
		seconds += run.Seconds
	}
	// A dot in a class name would split the finding's id into a package and a class.
	class := "thothcheck." + strings.ReplaceAll(oneLine(it.finding.ID), ".", "_")
	c := junit.Testcase{Name: oneLine(it.ID), Classname: class, Time: fmt.Sprint(seconds)}
	detail := &junit.Result{Message: oneLine(clip(it.Message, 1000)), Type: string(it.Status), Data: plainFields(r.details(it)...)}
	switch {
	case it.Status == verdict.Pass:
	case it.Rejects:
		c.Failure = detail
	case it.Deciding && (it.Status == verdict.Inconclusive || it.Status == verdict.NotRun):
		c.Error = detail
	case it.Status == verdict.Skipped || it.Status == verdict.Waived:
		c.Skipped = &junit.Result{Message: detail.Message}
	default:
		c.Skipped = &junit.Result{Message: fmt.Sprintf("%s (does not decide): %s", it.Status, detail.Message)}
	}
	return c
}

// junitRunCases are what belongs to no check: the other reasons for the verdict, and what a search covered.
func (r *Report) junitRunCases() (cases []junit.Testcase) {
	const class = "thothcheck.run"
	for _, cause := range r.Causes {
		name := oneLine(string(cause.Kind) + " " + cause.ID)
		detail := &junit.Result{Message: oneLine(cause.Text), Type: oneLine(string(cause.Kind))}
		switch cause.Kind {
		case verdict.StaleWaiver, verdict.ExpiredWaiver:
			cases = append(cases, junit.Testcase{Name: name, Classname: class, Failure: detail})
		case verdict.Interrupted, verdict.NothingToDecide, verdict.Unproved:
			cases = append(cases, junit.Testcase{Name: name, Classname: class, Error: detail})
		}
	}
	if r.Exploration != nil {
		cases = append(cases, junit.Testcase{Name: r.Exploration.Tally(), Classname: "thothcheck.exploration"})
	}
	for i, text := range r.Warnings {
		detail := &junit.Result{Message: oneLine(text)}
		cases = append(cases, junit.Testcase{Name: fmt.Sprint("warning ", i+1), Classname: class, Skipped: detail})
	}
	return cases
}
