//go:build linux

package probe_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

func calls(trace probe.Trace) (list []string) {
	for _, point := range trace.Points {
		list = append(list, point.Call+" "+point.Target)
	}
	return list
}

func TestTraceKillsBeforeEachPoint(t *testing.T) {
	g, toy, ctx := NewWithT(t), start(t), t.Context()
	run(t, toy, `cd $DATA; echo 1 >ledger; touch artifact`)
	id, err := toy.Probe.Snapshot(ctx)
	must(t, err)
	command := probe.Command{Argv: []string{"tht", `echo out; echo x >elsewhere; cd $DATA; mkdir -p .; rm -f missing
		echo 2 >>ledger; rm artifact; mkdir d; echo m >d/tmp$$; mv d/tmp$$ manifest; rmdir d; exit 3`}}
	dry, err := toy.Probe.Trace(ctx, command, 0, nil)
	must(t, err)
	g.Expect(dry.Output).To(Equal(probe.Output{Stdout: "out\n", Exit: 3}))
	g.Expect(calls(dry)).To(HaveExactElements("write ledger", "unlink artifact", "mkdir d", HavePrefix("create d/tmp"),
		HavePrefix("write d/tmp"), "rename manifest", "rmdir d"))

	for i, want := range []string{"artifact ledger 1", "artifact ledger 1 2", "ledger 1 2", "d ledger 1 2", "d ledger 1 2",
		"d ledger 1 2 m", "d ledger manifest 1 2"} {
		must(t, toy.Probe.Restore(ctx, id))
		g.Expect(toy.Probe.Trace(ctx, command, i+1, dry.Points)).To(And(HaveField("Killed", true), HaveField("Output.Exit", 137), HaveField("Points", HaveLen(i+1))))
		g.Expect(run(t, toy, `cd $DATA; echo $(ls; cat ledger d/* 2>/dev/null)`)).To(Equal(want+"\n"), "killed before point %d", i+1)
	}
	g.Expect(processes(t, toy)).To(HaveLen(1))

	differs := MatchError(ContainSubstring("does not repeat itself"))
	g.Expect(toy.Probe.Trace(ctx, sh(`echo x >>$DATA/manifest`), 1, dry.Points)).Error().To(differs)
	g.Expect(toy.Probe.Trace(ctx, sh(`echo x >>$DATA/ledger`), 2, dry.Points)).Error().To(differs)
}

func TestTraceFollowsThreadsAndPassesSignals(t *testing.T) {
	g, toy := NewWithT(t), start(t)
	trace, err := toy.Probe.Trace(t.Context(), probe.Command{Argv: []string{"python3", "-c", `
import os, signal, threading
os.chdir(os.environ["DATA"])
def work():
    fd = os.open("a", os.O_CREAT | os.O_RDWR)
    os.writev(fd, [b"x"]); os.pwrite(fd, b"y", 1)
    other = os.open("b", os.O_CREAT | os.O_WRONLY)
    os.sendfile(other, fd, 0, 1); os.copy_file_range(fd, other, 1, 0); os.ftruncate(fd, 0)
    os.eventfd_write(os.eventfd(0), 1); os.write(os.pipe()[1], b"wake")
thread = threading.Thread(target=work); thread.start(); thread.join()
signal.signal(signal.SIGUSR1, lambda *_: (os.link("a", "c"), os.symlink("a", "d"), open("b", "w")))
os.kill(os.getpid(), signal.SIGUSR1)
`}}, 0, nil)
	must(t, err)
	g.Expect(trace.Output).To(BeZero())
	g.Expect(calls(trace)).To(Equal([]string{"create a", "write a", "write a", "create b", "write b", "write b", "truncate a",
		"link c", "link d", "truncate b"}))
}

// A process can have only one tracer, so a tracer that is itself traced is refused ptrace.
func TestTracerSaysWhenPtraceIsRefused(t *testing.T) {
	trace, err := start(t).Probe.Trace(t.Context(), sh(`echo '{"Path": "/bin/true", "Argv": ["true"]}' | "$DATA/../probe" trace 3<&0 4>&1`), 0, nil)
	must(t, err)
	NewWithT(t).Expect(trace.Stdout).To(ContainSubstring("ptrace does not work here"))
}

func TestTraceCountsSendsToPostgres(t *testing.T) {
	g, toy, ctx := NewWithT(t), start(t), t.Context()
	_, err := toy.Probe.SQL(ctx, "create table t (n int)")
	must(t, err)
	id, err := toy.Probe.Snapshot(ctx)
	must(t, err)
	command := sh(`psql "$DB" -c begin -c 'insert into t values (1)' -c commit`)
	dry, err := toy.Probe.Trace(ctx, command, 0, nil)
	must(t, err)
	g.Expect(strings.Join(calls(dry), "; ")).To(Equal("send query begin; send query insert into t values (1); send query commit; send terminate"))
	for point, rows := range map[int]float64{3: 0, 4: 1} {
		must(t, toy.Probe.Restore(ctx, id))
		g.Expect(toy.Probe.Trace(ctx, command, point, dry.Points)).To(HaveField("Killed", true))
		g.Expect(toy.Probe.SQL(ctx, "select (select count(*) from t) as rows, count(*) as left from pg_stat_activity "+
			"where application_name = 'psql' and datname = current_database()")).To(Equal([]row{{"rows": rows, "left": 0.0}}))
	}
}
