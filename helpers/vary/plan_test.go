package vary

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

var axes = []Axis{{Stored, Created, PiReplaced}, {Running, Idle, AtDialog}, Company, {Lasting, Hanging}}

func TestTheGateHasEachValueOnceAndASlowOneAlone(t *testing.T) {
	NewWithT(t).Expect(Plan{}.Sets(axes)).To(Equal([]Set{{Created, Idle, Beside}, {PiReplaced, AtDialog}, {Hanging}}))
}

func TestStoragesShareTheCasesButForThoseOfStoredData(t *testing.T) {
	g := NewWithT(t)
	first, second := Plan{Shares: 2}, Plan{Share: 1, Shares: 2}
	g.Expect(append(first.Sets(axes), second.Sets(axes)...)).To(ConsistOf(Plan{}.Sets(axes)))
	g.Expect(second.Sets([]Axis{Data})).To(HaveLen(len(Data) - 1))
}

func TestEveryPairMeetsInFewerCasesThanEveryCombination(t *testing.T) {
	sets := append(Plan{Pairs: true}.Sets(axes), nil)
	for i, axis := range axes {
		for _, a := range axis {
			for _, b := range slices.Concat(axes[i+1:]...) {
				if !slices.ContainsFunc(sets, func(set Set) bool { s := NewScene(nil, axes, set); return s.Has(a) && s.Has(b) }) {
					t.Errorf("%s never meets %s", a.Name, b.Name)
				}
			}
		}
	}
	NewWithT(t).Expect(len(sets)).To(BeNumerically("<=", 12))
}

func TestOnlyChoosesOneCaseOfTheValuesThatTheCheckHas(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Plan{Only: []string{"beside", "idle", "large"}}.Sets(axes)).To(Equal([]Set{{Idle, Beside}}))
	g.Expect(Plan{Only: []string{"large"}}.Sets(axes)).To(BeEmpty())
}
