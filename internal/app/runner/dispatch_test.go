package runner

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/spec"
)

func threeCases() []spec.Case {
	return []spec.Case{{Index: 0, Storage: "files"}, {Index: 1, Storage: "files"}, {Index: 2, Storage: "files"}}
}

// drain has one worker run whatever it is handed, and returns the cases' numbers.
func drain(d *dispatcher, worker int) (ran []int) {
	for next := d.next(worker); next.Case != nil; next = d.next(worker) {
		ran = append(ran, next.Case.Index)
		d.finish(nil)
	}
	return ran
}

func TestAWorkerWithNoStackLeavesItsCasesToTheOthers(t *testing.T) {
	g, cases := NewWithT(t), threeCases()
	d := newDispatcher(cases, []role{{}, {onlySlow: true}})
	first := d.next(0).Case
	g.Expect(d.noStack(0, *first)).To(BeTrue())
	d.finish(first)
	broken := make(chan []int)
	go func() { broken <- drain(d, 0) }()
	g.Expect(drain(d, 1)).To(Equal([]int{0, 1, 2}))
	g.Expect(<-broken).To(BeEmpty())
}

func TestTheLastWorkerReportsThatThereIsNoStack(t *testing.T) {
	g, cases := NewWithT(t), threeCases()
	d := newDispatcher(cases, []role{{}, {}})
	g.Expect([]bool{d.noStack(0, cases[0]), d.noStack(1, cases[1])}).To(Equal([]bool{true, false}))
	g.Expect(drain(d, 1)).To(HaveLen(3))
}

func TestADeadWorkersCasesGoToAnother(t *testing.T) {
	cases := threeCases()
	d := newDispatcher(cases, []role{{onlySlow: true}, {}})
	d.leave(1)
	NewWithT(t).Expect(drain(d, 0)).To(Equal([]int{0, 1, 2}))
}
