package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/thothcheck/thothcheck/internal/verdict"
)

// These elements and attributes are the ones that both Ant's schema and Jenkins's allow.
type junitSuite struct {
	Name       string          `xml:"name,attr"`
	Package    string          `xml:"package,attr"`
	ID         int             `xml:"id,attr"`
	Timestamp  string          `xml:"timestamp,attr"`
	Hostname   string          `xml:"hostname,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Errors     int             `xml:"errors,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Time       junitSeconds    `xml:"time,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
	Out        string          `xml:"system-out"`
	Err        string          `xml:"system-err"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	Time    junitSeconds `xml:"time,attr"`
	Skipped *junitDetail `xml:"skipped"`
	Error   *junitDetail `xml:"error"`
	Failure *junitDetail `xml:"failure"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

type junitSeconds float64

func (s junitSeconds) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", float64(s)), nil
}

// JUnit writes junit.xml, with a suite for each finding and a case for each check. The file is red
// exactly when the verdict is not accept: a check that did not pass and does not decide is skipped.
func (r *Report) JUnit(w io.Writer) error {
	var suites []junitSuite
	for _, finding := range r.Findings {
		s := standingOf(finding)
		suite := junitSuite{Name: oneLine(finding.ID + " " + finding.Title), Out: oneLine(s.Label + ": " + s.Says)}
		if s.Proof != nil {
			suite.Out += "\n" + plainFields(s.SignOff())
		}
		for _, check := range finding.Checks {
			if check.Status != verdict.NotRun || check.Planned > 0 {
				suite.add(r.junitCase(item{finding, check}))
			}
		}
		suites = append(suites, suite)
	}
	suites = append(suites, r.junitRunSuite(), r.junitNotJudgedSuite())

	var document struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}
	for _, suite := range suites {
		if suite.Tests > 0 {
			suite.Package, suite.ID, suite.Hostname = "thothcheck", len(document.Suites), "localhost"
			suite.Timestamp = r.Started.UTC().Format("2006-01-02T15:04:05")
			suite.Properties = []junitProperty{{"target", oneLine(r.Target.Name)}, {"verdict", string(r.Verdict)}, {"seed", r.seeds()}}
			if r.Target.networkOpen() {
				suite.Properties = append(suite.Properties, junitProperty{"network", openNetwork})
			}
			document.Suites = append(document.Suites, suite)
		}
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func (s *junitSuite) add(c junitCase) {
	s.Cases = append(s.Cases, c)
	s.Tests++
	s.Time += c.Time
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

func (r *Report) junitCase(it item) junitCase {
	// A dot in a class name would split the finding's id into a package and a class.
	c := junitCase{Name: oneLine(it.ID), Class: "thothcheck." + strings.ReplaceAll(oneLine(it.finding.ID), ".", "_")}
	for _, run := range it.Runs {
		c.Time += junitSeconds(run.Seconds)
	}
	detail := &junitDetail{Message: oneLine(clip(it.Message, 1000)), Type: string(it.Status), Text: plainFields(r.details(it))}
	switch {
	case it.Status == verdict.Pass:
	case it.Rejects:
		c.Failure = detail
	case it.Deciding && (it.Status == verdict.Inconclusive || it.Status == verdict.NotRun):
		c.Error = detail
	case it.Status == verdict.Skipped || it.Status == verdict.Waived:
		c.Skipped = &junitDetail{Message: detail.Message}
	default:
		c.Skipped = &junitDetail{Message: fmt.Sprintf("%s (does not decide): %s", it.Status, detail.Message)}
	}
	return c
}

// junitRunSuite holds what belongs to no check: the other reasons for the verdict, and what a search covered.
func (r *Report) junitRunSuite() junitSuite {
	suite := junitSuite{Name: "run"}
	for _, cause := range r.Causes {
		c := junitCase{Name: oneLine(string(cause.Kind) + " " + cause.ID), Class: "thothcheck.run"}
		detail := &junitDetail{Message: oneLine(cause.Text), Type: oneLine(string(cause.Kind))}
		switch cause.Kind {
		case verdict.StaleWaiver, verdict.ExpiredWaiver:
			c.Failure = detail
		case verdict.Interrupted, verdict.NothingToDecide, verdict.Unproved:
			c.Error = detail
		default:
			continue
		}
		suite.add(c)
	}
	if r.Exploration != nil {
		var text strings.Builder
		Terminal{Out: &text}.exploration(r.Exploration)
		suite.Out = text.String()
		suite.add(junitCase{Name: r.Exploration.Tally(), Class: "thothcheck.exploration"})
	}
	for i, warning := range r.Warnings {
		suite.add(junitCase{Name: fmt.Sprint("warning ", i+1), Class: "thothcheck.run", Skipped: &junitDetail{Message: oneLine(warning)}})
	}
	return suite
}

// junitNotJudgedSuite has a skipped case for each omission, which is what a CI system's page shows.
func (r *Report) junitNotJudgedSuite() junitSuite {
	suite := junitSuite{Name: "Not judged"}
	for _, omission := range r.Omissions() {
		name := oneLine(clip(omission.Text, lineRunes))
		suite.add(junitCase{Name: name, Class: "thothcheck.not_judged", Skipped: &junitDetail{Message: omission.String()}})
	}
	return suite
}
