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
	for cases, _ := d.next(worker); cases != nil; cases, _ = d.next(worker) {
		for _, c := range cases {
			ran = append(ran, c.Index)
		}
		d.finish(nil)
	}
	return ran
}

func TestAWorkerWithNoStackLeavesItsCasesToTheOthers(t *testing.T) {
	g, cases := NewWithT(t), threeCases()
	d := newDispatcher([][]spec.Case{cases, cases[2:]})
	first, _ := d.next(0)
	g.Expect(d.noStack(0, first[0])).To(BeTrue())
	d.finish(first)
	broken := make(chan []int)
	go func() { broken <- drain(d, 0) }()
	g.Expect(drain(d, 1)).To(Equal([]int{2, 0, 1}))
	g.Expect(<-broken).To(BeEmpty())
}

func TestTheLastWorkerReportsThatThereIsNoStack(t *testing.T) {
	g, cases := NewWithT(t), threeCases()
	d := newDispatcher([][]spec.Case{cases, cases})
	g.Expect([]bool{d.noStack(0, cases[0]), d.noStack(1, cases[1])}).To(Equal([]bool{true, false}))
	g.Expect(drain(d, 1)).To(HaveLen(3))
}

func TestAGroupGoesToOneWorkerAndADeadWorkersJobsToAnother(t *testing.T) {
	g, cases := NewWithT(t), threeCases()
	cases[0].Group, cases[1].Group = "shared", "shared"
	d := newDispatcher([][]spec.Case{cases[:2], cases[2:]})
	d.leave(1)
	group, last := d.next(0)
	g.Expect(group).To(Equal(cases[:2]))
	g.Expect(last).To(BeFalse())
	d.finish(nil)
	g.Expect(drain(d, 0)).To(Equal([]int{2}))
}
