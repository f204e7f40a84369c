package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

func TestACaseThatIsUnlikelyToPassRunsCold(t *testing.T) {
	g, forks := NewWithT(t), &forking{}
	of := func(id string, tier catalog.Tier) spec.Case {
		return spec.Case{Check: catalog.Check{ID: id, Tier: tier}}
	}
	required, hardening, other := of("1/a", catalog.Required), of("1/b", catalog.Hardening), of("2/a", catalog.Required)
	allowed := func() []bool {
		return []bool{forks.allows(Plan{}, required), forks.allows(Plan{}, hardening), forks.allows(Plan{}, other)}
	}
	ended := func(status verdict.Status) message {
		return message{Event: Event{Result: &verdict.Result{Status: status}}}
	}

	g.Expect(forks.allows(Plan{Isolate: true}, required)).To(BeFalse())
	forks.hear(required, ended(verdict.Pass))
	g.Expect(allowed()).To(Equal([]bool{true, true, true}))
	forks.hear(hardening, ended(verdict.Fail))
	g.Expect(allowed()).To(Equal([]bool{true, false, true}))
	forks.hear(required, ended(verdict.Inconclusive))
	g.Expect(allowed()).To(Equal([]bool{false, false, true}))
	differed := ended(verdict.Pass)
	differed.Differed = true
	forks.hear(other, differed)
	g.Expect(allowed()).To(HaveEach(BeFalse()))
}
