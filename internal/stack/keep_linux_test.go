package stack_test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

func TestAKeptLogHidesSecrets(t *testing.T) {
	t.Setenv("API_KEY", "hunter22")
	site, _ := openLocal(t, checkout(t, t.TempDir(), `command: [sh, -c, "echo saw {{db.password}} and ${API_KEY}; exec ./toy"]`, nil))
	cat, err := stacktest.Start(t, site).KeepLog(t.Context())
	must(t, err)
	NewWithT(t).Eventually(os.ReadFile).WithArguments(cat[1]).Should(ContainSubstring("saw [redacted] and [redacted]\n"))
}
