//go:build linux

package probe_test

import (
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/cache"
)

func TestScriptedModelTellsRealPisApart(t *testing.T) {
	g, toy := NewWithT(t), startWithRealPi(t)
	g.Expect(toy.PiVersion(t.Context())).To(Equal(cache.PiVersion()))
	for range 2 {
		toy.Background("sh", "-c", `(echo '{"type":"prompt","message":"go"}'; sleep 600) | env -i PATH="$PATH" pi --mode rpc --no-session`)
	}
	first := toy.Await(probe.KindModel, nil)
	second := toy.Await(probe.KindModel, func(r probe.Record) bool { return r.PID != first.PID })
	g.Expect(first.Tools).To(ContainElement("bash"))

	must(t, toy.Probe.Say(t.Context(), second.PID, probe.Turn{Calls: []probe.ToolCall{
		{ID: "c1", Name: "bash", Args: map[string]any{"command": "tht 'echo $((6 * 7))'"}}}}))
	must(t, toy.Probe.Say(t.Context(), second.PID, probe.Turn{Text: "that is all"}))
	g.Expect(toy.Await(probe.KindFromPi, func(r probe.Record) bool { return strings.Contains(r.Text, `"agent_end"`) })).
		To(And(HaveField("PID", second.PID), HaveField("Text", And(ContainSubstring(`42\n`), ContainSubstring("that is all")))))
	g.Expect(toy.Await(probe.KindFromPi, func(r probe.Record) bool { return strings.Contains(r.Text, `"message_end"`) }).PID).ToNot(BeZero())
	g.Expect(toy.Await(probe.KindCall, func(r probe.Record) bool { return r.Program == probe.Tht }).Caller).To(Equal(probe.ByPi))

	must(t, toy.Probe.Signal(t.Context(), first.PID, syscall.SIGKILL))
	toy.Await(probe.KindExit, func(r probe.Record) bool { return r.PID == first.PID })
	g.Expect(toy.Probe.Say(t.Context(), first.PID, probe.Turn{})).To(MatchError(ContainSubstring("not a live Pi")))
}
