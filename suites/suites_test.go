package suites_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/suites"
)

// TestSuites runs the specs against THOTHCHECK_TARGET, by default the reference, on THOTHCHECK_DRIVER.
func TestSuites(t *testing.T) {
	thothcheck.Test(t, suites.Audit())
}

// Each finding must list the operations that it calls, since doctor relies on that. Another profile may add recipes.
var _ = AfterEach(func() {
	if os.Getenv("THOTHCHECK_TARGET") != "" {
		return
	}
	id, _, _ := strings.Cut(CurrentSpecReport().LeafNodeText, " ")
	finding, err := catalog.Lookup(suites.Audit().Findings(), id)
	Expect(err).NotTo(HaveOccurred())
	for _, entry := range CurrentSpecReport().ReportEntries {
		used, _ := entry.GetRawValue().([]string)
		for _, operation := range used {
			Expect(finding.Checks[0].Needs).To(ContainElement("operations."+operation), "the finding does not list an operation that it calls")
		}
	}
})
