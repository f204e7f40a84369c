package thothcheck

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/reference"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// Test runs the suites' checks as a Ginkgo suite, from a test function. The target is THOTHCHECK_TARGET, by default
// the reference, and the driver is THOTHCHECK_DRIVER.
func Test(t ginkgo.GinkgoTestingT, suites ...spec.Suite) {
	gomega.RegisterFailHandler(ginkgo.Fail)
	suite, invalid := spec.Join(suites...)
	checks, _ := catalog.Select(suite.Findings(), nil, "") // With no ids there is no error.
	host := &testHost{}
	ginkgo.SynchronizedBeforeSuite(host.openSite, host.attach)
	ginkgo.SynchronizedAfterSuite(host.closePool, host.closeSite)
	suite.Declare(suite.Cases(checks, []string{"files", "postgres"}, 1), host)
	if invalid != nil {
		ginkgo.It("has valid suites", func() { ginkgo.Fail(invalid.Error()) })
	}
	config, reporter := ginkgo.GinkgoConfiguration()
	config.FailOnEmpty = true
	ginkgo.RunSpecs(t, "thothcheck", config, reporter)
}

// testHost is one of Ginkgo's processes. The first opens the site, and each has a pool of stacks on it.
type testHost struct {
	pool     *pool.Pool
	cleanups []func()
}

type handover struct{ Profile, Site string }

func must[T any](value T, err error) T {
	ginkgo.GinkgoHelper()
	if err != nil {
		ginkgo.Fail(err.Error())
	}
	return value
}

func (h *testHost) openSite() []byte {
	ctx := context.Background()
	target, driver := cmp.Or(os.Getenv("THOTHCHECK_TARGET"), "reference"), cmp.Or(os.Getenv("THOTHCHECK_DRIVER"), "auto")
	isReference := reference.IsName(target)
	if isReference {
		path, cleanup, err := reference.Stage(ctx, target, driver)
		target, h.cleanups = must(path, err), append(h.cleanups, cleanup)
	}
	options := stack.Options{Driver: driver, Unisolated: isReference, Note: func(note string) { ginkgo.GinkgoWriter.Println(note) }}
	site := must(stack.Open(ctx, must(profile.Load(target)), options))
	h.cleanups = append(h.cleanups, func() { gomega.Expect(site.Close()).To(gomega.Succeed()) })
	return must(json.Marshal(handover{target, site.Handle()}))
}

func (h *testHost) attach(shared []byte) {
	var from handover
	gomega.Expect(json.Unmarshal(shared, &from)).To(gomega.Succeed())
	p := must(profile.Load(from.Profile))
	h.pool = pool.New(must(stack.Attach(from.Site, p)), p)
}

func (h *testHost) closePool() {
	if h.pool != nil {
		gomega.Expect(h.pool.Close()).To(gomega.Succeed())
	}
}

func (h *testHost) closeSite() {
	for _, cleanup := range slices.Backward(h.cleanups) {
		cleanup()
	}
}

func (h *testHost) Claim(c spec.Case) *thoth.App {
	return thoth.NewApp(h.pool.Lease(c.Storage), ginkgo.GinkgoRandomSeed())
}

func (h *testHost) Narrate(spec.Case, string) {}
