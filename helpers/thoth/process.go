package thoth

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// Alive reports whether a process of the stack is still there.
func (a *App) Alive(ctx context.Context, pid int) bool {
	return len(a.Living(ctx, []int{pid})) > 0
}

// Living returns those of the processes that are still there.
func (a *App) Living(ctx context.Context, pids []int) []int {
	processes := must(a.probe().Processes(ctx))
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool {
		return !slices.ContainsFunc(processes, func(p probe.Process) bool { return p.PID == pid })
	})
}

// Backend is the backend's process, or 0 if it has gone.
func (a *App) Backend(ctx context.Context) int { return backendAmong(must(a.probe().Processes(ctx))) }

func backendAmong(processes []probe.Process) int {
	for _, process := range processes {
		if process.Service == backend {
			return process.PID
		}
	}
	return 0
}

// BackendRuns reports whether the backend's process is alive.
func (a *App) BackendRuns(ctx context.Context) bool { return a.Backend(ctx) != 0 }

// signal spares the error, since the process may have gone by itself.
func (a *App) signal(ctx context.Context, pid int, signal syscall.Signal) {
	_ = a.probe().Signal(ctx, pid, signal)
}

// livePis lists the Pis that the history takes for alive.
func (a *App) livePis() (pids []int) {
	for _, agent := range a.seen().Agents() {
		if agent.Alive() {
			pids = append(pids, agent.Pi)
		}
	}
	return pids
}

// awaitExits returns once the history knows of each Pi that has gone.
func (a *App) awaitExits(ctx context.Context) {
	a.Await(ctx, "stack", "the probe to see Pi go", func() bool {
		pids := a.livePis()
		return len(a.Living(ctx, pids)) == len(pids)
	})
}

// Kill ends a process of the stack with SIGKILL, unless it has already gone.
func (a *App) Kill(ctx context.Context, pid int) {
	defer a.announce(ctx, fmt.Sprintf("SIGKILL process %d", pid), history.Disturbance{Kills: pid}).Lift(ctx)
	a.signal(ctx, pid, syscall.SIGKILL)
	a.Await(ctx, "stack", "a killed process to go", func() bool { return !a.Alive(ctx, pid) })
	a.awaitExits(ctx)
}

// Pause stops a process of the stack.
func (a *App) Pause(ctx context.Context, pid int) *Fault {
	fault := a.announce(ctx, fmt.Sprintf("SIGSTOP process %d", pid), history.Disturbance{})
	fault.stopped = func() []int { return []int{pid} }
	a.signal(ctx, pid, syscall.SIGSTOP)
	return fault
}

// HoldNextPi stops the next Pi as it starts, long before it can read a command.
func (a *App) HoldNextPi(ctx context.Context) *Fault {
	fault := a.Disturb(ctx, "the hold on the next Pi")
	var held atomic.Int64
	armed, disarm := context.WithCancel(ctx)
	watch := a.Meanwhile(armed, func(armed context.Context) Reply {
		for armed.Err() == nil {
			changed := must(a.lease.Journal.Changed())
			for _, start := range history.Select[history.PiStart](fault.since.arrived(), nil) {
				a.signal(ctx, start.Pi, syscall.SIGSTOP)
				held.Store(int64(start.Pi))
				a.log(evidence.Fault, fmt.Sprintf("Pi %d is held as it starts", start.Pi))
				return Reply{}
			}
			select {
			case <-armed.Done():
			case <-changed:
			}
		}
		return Reply{}
	})
	fault.disarm = func(context.Context) {
		disarm()
		<-watch.done
	}
	fault.fired = func(context.Context) bool { return held.Load() != 0 }
	fault.stopped = func() []int {
		return slices.DeleteFunc([]int{int(held.Load())}, func(pid int) bool { return pid == 0 })
	}
	return fault
}

// KillBackend ends the backend and its children with SIGKILL. Lifting the fault starts it again.
func (a *App) KillBackend(ctx context.Context) *Fault {
	a.log(evidence.Fault, "SIGKILL the backend")
	return a.stopBackend(ctx, func() {})
}

// RestartBackend kills the backend and its children, and starts it again.
func (a *App) RestartBackend(ctx context.Context) { a.KillBackend(ctx).Lift(ctx) }

// RenewBackend is RestartBackend between two cases, where it is no part of either.
func (a *App) RenewBackend(ctx context.Context) { a.stopBackend(ctx, func() {}).Lift(ctx) }

func (a *App) stopBackend(ctx context.Context, first func()) *Fault {
	fault := a.disturb(ctx, "the stop of the backend", history.Disturbance{StopsBackend: true})
	first()
	raise(a.probe().Kill(ctx, backend))
	a.awaitExits(ctx)
	for _, other := range a.Faults() {
		if other != fault && (other.Holds() || other.stopsBackend) {
			other.end = nil
			other.Lift(ctx) // What it held has gone, and this fault now keeps the backend down.
		}
	}
	fault.end = func(ctx context.Context) { raise(a.lease.Stack.Start(ctx, backend)) }
	return fault
}

// Terminate sends the backend SIGTERM, records what becomes of it and its Pis, and then kills what is left.
func (a *App) Terminate(ctx context.Context) *Fault {
	limits := a.Profile.Timeouts
	a.log(evidence.Fault, "SIGTERM the backend")
	return a.stopBackend(ctx, func() {
		pid := a.Backend(ctx)
		ProveOfTarget(pid != 0, "the backend had gone before it could be sent SIGTERM")
		told := behindLaunchers(must(a.probe().Processes(ctx)), pid)
		for _, pid := range told {
			a.signal(ctx, pid, syscall.SIGTERM)
		}
		exited := a.Within(ctx, limits.Settle.Duration+limits.Grace.Duration, func() bool { return len(a.Living(ctx, told)) == 0 })
		limit := limits.Settle.Duration
		// A Pi that is still starting sees that its input has closed only once it is up.
		if slices.ContainsFunc(a.seen().Agents(), func(agent history.Agent) bool { return agent.Alive() && !agent.Ran() }) {
			limit = limits.Step.Duration
		}
		a.Within(ctx, limit, func() bool { return !exited || len(a.livePis()) == 0 })
		a.Record(history.Terminated{Exited: exited, Pis: len(a.livePis())})
	})
}

// A shell passes no signal on, and a package manager runs its scripts in one. That is a matter of the profile's command,
// and no fault of the backend.
var (
	shell          = regexp.MustCompile(`^(\S*/)?(sh|bash|dash|ash|zsh)( |$)`)
	packageManager = regexp.MustCompile(`^(\S*node )?(\S*/)?(npm|npx|pnpm|yarn)(-cli)?(\.c?js)?( |$)`)
)

// behindLaunchers returns the processes to signal in place of one that may only have launched the backend.
func behindLaunchers(processes []probe.Process, pid int) (pids []int) {
	is := func(kind *regexp.Regexp) bool {
		return slices.ContainsFunc(processes, func(p probe.Process) bool { return p.PID == pid && kind.MatchString(strings.Join(p.Argv, " ")) })
	}
	for _, child := range processes {
		if child.PPID == pid && child.Program == "" && (is(shell) || is(packageManager)) {
			pids = append(pids, behindLaunchers(processes, child.PID)...)
		}
	}
	if is(packageManager) && pids != nil {
		return pids // It would pass on a second signal.
	}
	return append([]int{pid}, pids...)
}

// BackendProcesses lists the backend's process, and those behind it that are neither Pi nor tht.
func (a *App) BackendProcesses(ctx context.Context) []int {
	return backendsOwn(must(a.probe().Processes(ctx)))
}

func backendsOwn(processes []probe.Process) []int {
	own := []int{backendAmong(processes)}
	for i := 0; i < len(own); i++ {
		for _, child := range processes {
			if child.PPID == own[i] && child.Program == "" {
				own = append(own, child.PID)
			}
		}
	}
	return own
}

// Usage counts the stack's processes, and what those of the backend hold.
func (a *App) Usage(ctx context.Context) history.Usage {
	processes := must(a.probe().Processes(ctx))
	argv, residentKiB := []string{"ls", "-1"}, 0
	for _, pid := range backendsOwn(processes) {
		argv = append(argv, fmt.Sprintf("/proc/%d/fd", pid))
		status, _ := a.probe().ReadFile(ctx, fmt.Sprintf("/proc/%d/status", pid)) // It may have gone since.
		if _, rest, found := strings.Cut(string(status), "RssAnon:"); found {
			size, _ := strconv.Atoi(strings.Fields(rest)[0])
			residentKiB += size
		}
	}
	listed := must(a.probe().Run(ctx, probe.Command{Argv: argv}))
	count := len(regexp.MustCompile(`(?m)^\d+$`).FindAllString(listed.Stdout, -1))
	ProveOfTarget(count > 0, "the backend's descriptors cannot be listed: %s", listed.Stderr)
	return history.Usage{Descriptors: count, Processes: len(processes), MiB: residentKiB >> 10}
}
