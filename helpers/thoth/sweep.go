package thoth

import (
	"context"
	"fmt"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/binding"
)

// Sweep is a command whose writes are known, so that it can be killed before any of them.
type Sweep struct {
	// Points describes each state-changing system call, in order.
	Points []string

	operation Operation
	dry       []probe.Point
}

// DryRun runs the operation to its end under the tracer.
func (o Operation) DryRun(ctx context.Context) Sweep {
	sweep := Sweep{operation: o}
	sweep.dry = sweep.run(ctx, 0).Must().trace.Points
	for _, point := range sweep.dry {
		sweep.Points = append(sweep.Points, point.Call+" "+point.Target)
	}
	return sweep
}

// KillBefore runs the operation again, and kills it just before the point with that index. If it makes fewer folders this
// time, it may end first.
func (w Sweep) KillBefore(ctx context.Context, index int) { w.run(ctx, index+1) }

// run runs the subject command under the tracer, which kills it before its killAt-th write.
func (w Sweep) run(ctx context.Context, killAt int) Reply {
	app := w.operation.app
	return w.operation.withSubject(ctx, func(ctx context.Context, step binding.Step) binding.Reply {
		command := must(app.lease.Command(ctx, step))
		ctx, cancel := context.WithTimeout(ctx, app.Profile.Timeouts.Step.Duration)
		defer cancel()
		trace, err := app.probe().Trace(ctx, command, killAt, w.dry)
		if err != nil {
			panic(&StackError{Tool: "ptrace", Err: fmt.Errorf("cannot trace %s: %w", binding.ShellLine(command.Argv...), err)})
		}
		if trace.Killed {
			point := trace.Points[len(trace.Points)-1]
			app.log(evidence.Fault, "SIGKILL before "+point.Call+" "+point.Target)
		}
		reply := binding.CommandReply(command, trace.Output)
		reply.Detail = trace
		return reply
	})
}
