package runner

import (
	"context"
	"encoding/json"
	"io"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestAWorkersResultsComeFromGinkgosReport(t *testing.T) {
	check := func(name string, holds bool, cleanUp func()) spec.Check {
		return spec.Required(name, name, func(context.Context, *thoth.App) {
			ginkgo.DeferCleanup(cleanUp)
			spec.Then("it holds", func() { Expect(holds).To(BeTrue()) })
		}).Offline()
	}
	suite := spec.NewSuite("", spec.Define(spec.About{ID: "1"}, nil,
		check("passes", true, func() {}), check("fails", false, func() {}), check("breaks", true, func() { panic("in the clean-up") })))
	p := &profile.Profile{}
	p.Timeouts.Step.Duration = time.Minute
	w := &worker{pool: pool.New(&stack.Site{}, p), messages: json.NewEncoder(io.Discard)}
	var results []verdict.Result
	for _, c := range suite.Cases(suite.Findings()[0].Checks, []string{"files"}, 1) {
		results = append(results, w.run(suite, c))
	}
	NewWithT(t).Expect(results).To(HaveExactElements(
		HaveField("Status", verdict.Pass),
		And(HaveField("Status", verdict.Fail), HaveField("Expected", "it holds")),
		And(HaveField("Check", "1/breaks"), HaveField("Obstacle", verdict.InHarness), HaveField("Reason", ContainSubstring("in the clean-up"))),
	))
}
