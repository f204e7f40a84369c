package suites_test

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/catalog"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/stack"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/verdict"
	"github.com/thothcheck/thothcheck/internal/app/reference" //nolint:depguard // Like the command, this entry turns a target's name into a profile. No spec sees it.
	_ "github.com/thothcheck/thothcheck/suites"
)

// TestSuites runs the specs against THOTHCHECK_TARGET, by default the reference, on THOTHCHECK_DRIVER.
func TestSuites(t *testing.T) {
	RegisterFailHandler(Fail)
	var checks []catalog.Check
	for _, finding := range catalog.Findings() {
		checks = append(checks, finding.Checks...)
	}
	spec.Declare(spec.Cases(checks, []string{"files", "postgres"}, 1), &process)
	suite, reporter := GinkgoConfiguration()
	suite.FailOnEmpty = true
	RunSpecs(t, "thothcheck", suite, reporter)
}

type handover struct{ Profile, Site string }

var (
	process host
	// cleanups are the first process's, which opens the site.
	cleanups []func()
)

var _ = SynchronizedBeforeSuite(func() []byte {
	ctx := context.Background()
	target, driver := cmp.Or(os.Getenv("THOTHCHECK_TARGET"), "reference"), cmp.Or(os.Getenv("THOTHCHECK_DRIVER"), "auto")
	if reference.IsName(target) {
		path, cleanup, err := reference.Stage(ctx, target, driver)
		Expect(err).NotTo(HaveOccurred())
		target, cleanups = path, append(cleanups, cleanup)
	}
	p, err := profile.Load(target)
	Expect(err).NotTo(HaveOccurred())
	site, err := stack.Open(ctx, p, stack.Options{Driver: driver, Note: func(note string) { GinkgoWriter.Println(note) }})
	Expect(err).NotTo(HaveOccurred())
	cleanups = append(cleanups, func() { Expect(site.Close()).To(Succeed()) })
	shared, err := json.Marshal(handover{target, site.Handle()})
	Expect(err).NotTo(HaveOccurred())
	return shared
}, func(shared []byte) {
	var from handover
	Expect(json.Unmarshal(shared, &from)).To(Succeed())
	p, err := profile.Load(from.Profile)
	Expect(err).NotTo(HaveOccurred())
	site, err := stack.Attach(from.Site, p)
	Expect(err).NotTo(HaveOccurred())
	process = host{thoth.NewPool(site, p), p}
})

var _ = SynchronizedAfterSuite(func() {
	if process.pool != nil {
		Expect(process.pool.Close()).To(Succeed())
	}
}, func() {
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
})

type host struct {
	pool    *thoth.Pool
	profile *profile.Profile
}

func (h *host) Claim(c spec.Case) *thoth.App {
	if _, lacks := h.profile.Lacks[c.Storage]; lacks {
		return nil
	}
	return h.pool.App(c.Storage, GinkgoRandomSeed())
}

func (h *host) Narrate(_ spec.Case, step string) { By(step) }

// Report holds each finding to its list of needs, which doctor relies on.
func (h *host) Report(_ context.Context, c spec.Case, app *thoth.App, _ verdict.Result) {
	for _, operation := range app.Used() {
		if _, isRecipe := h.profile.Recipes[operation]; !isRecipe && operation != "seed" {
			Expect(c.Check.Needs).To(ContainElement("operations."+operation), "the finding does not list an operation that it calls")
		}
	}
}
