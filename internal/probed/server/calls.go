//go:build linux

package server

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/probed/proc"
	"github.com/thothcheck/thothcheck/internal/probed/shim"
	"github.com/thothcheck/thothcheck/internal/probed/tracer"
)

// call is a live process that began as a shim.
type call struct {
	proc.Stat
	program, owner string
	args           []string
	// turns are the model's queued replies to a Pi.
	turns chan probe.Turn
	// asked is set once a Pi has asked the model.
	asked atomic.Bool
	// fork is the process that does the work of a forked call.
	fork atomic.Pointer[proc.Stat]
	// taps counts the shim's handshake and the taps that still run.
	taps sync.WaitGroup
	// gone closes once the exit is in the log.
	gone chan struct{}
}

func (s *server) callOf(p proc.Stat) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.calls[p.PID]; c != nil && c.Started == p.Started {
		return c
	}
	return nil
}

// answerShim tells a shim what to do. A shim that gets no answer fails with the reason.
func (s *server) answerShim(conn *net.UnixConn) {
	p, ok := s.peer(conn)
	var request shim.Call
	fromShim := json.NewDecoder(conn)
	if !ok || fromShim.Decode(&request) != nil {
		return
	}
	if known := s.callOf(p); known != nil { // a wrapper that execs its way through a second shim
		_ = json.NewEncoder(conn).Encode(shim.Order{})
		return
	}
	owner, caller := s.lineage(p)
	c := &call{Stat: p, program: request.Program, owner: owner, args: request.Args, gone: make(chan struct{})}
	var order shim.Order
	var fired *rule
	standing := false
	spent := cost.Cost{HarnessCPU: request.CPU}
	if c.program == probe.Pi {
		spent.PiStarts++
		c.turns = make(chan probe.Turn, maxQueuedTurns)
		env, err := s.piEnv(c)
		if err != nil || s.yieldProjectSettings(request.Dir) != nil {
			return
		}
		rpc := s.isRPC(c.args)
		order = shim.Order{Env: env, Args: withoutAgentDir(c.args), TapStdin: rpc, TapStdout: rpc, Armed: rpc}
	} else {
		spent.ThtCalls, spent.ThtCallsBy = 1, oneCallBy[caller]
		order, fired, standing = s.orderFor(c.args, caller)
		if fired == nil && !standing {
			order.ForkServer = s.forks.address(request.Setting, c.args)
		}
	}
	if caller == probe.ByBackend || caller == probe.ByPi {
		order.Rule.Noise, order.Rule.OnStdout = s.rules.noise()
	}
	s.spend(spent)
	c.taps.Add(1)
	defer c.taps.Done()
	s.mu.Lock()
	s.calls[p.PID] = c
	s.mu.Unlock()
	s.log.add(probe.Record{Kind: probe.KindCall, PID: p.PID, Program: c.program, Args: c.args, Dir: request.Dir,
		Caller: caller, Standing: standing, Env: request.Env})
	go s.watchExit(c)
	if json.NewEncoder(conn).Encode(order) != nil {
		return
	}
	if order.ForkServer != "" {
		s.hearOfFork(c, fromShim)
	}
	if !order.Armed {
		return
	}
	fds, err := receive(conn)
	if err != nil {
		return
	}
	if fired != nil {
		if fired.Hold {
			_ = unix.Kill(c.PID, unix.SIGSTOP) // A call that has gone needs no holding.
		}
		s.recordFault(c, fired)
	}
	s.tap(c, fds)
}

func (s *server) recordFault(c *call, r *rule) {
	s.log.add(probe.Record{Kind: probe.KindFault, Rule: r.id, PID: c.PID, Program: c.program, Args: c.args, Text: r.describe()})
}

// orderFor decides a tht call.
func (s *server) orderFor(args []string, caller string) (order shim.Order, fired *rule, standing bool) {
	if caller != probe.ByTht {
		fired = s.rules.fire(args, func(r probe.Rule) bool {
			return r.RPC == "" && r.Noise == 0 && (r.Harness || caller != probe.ByHarness) &&
				(r.Caller == "" || r.Caller == caller) && containsInOrder(args, r.Args)
		})
	}
	if fired != nil {
		order = shim.Order{Armed: true, Rule: fired.Rule, TapStdout: fired.Tap, TapStdin: fired.Tap && fired.TapInput}
		if fired.AtWrite > 0 {
			order.Trace = &tracer.Job{State: s.target.State, DBPort: s.setup.DB.Port, KillAt: fired.AtWrite, Hold: fired.Hold}
		}
	}
	for _, reply := range s.target.Replies {
		if !containsInOrder(args, reply.Call) {
			continue
		}
		order.Rule.AfterReal = false // the real tht cannot make this call here
		standing = order.Rule.Reply == nil && !order.Rule.Hang
		if standing {
			order.Rule.Reply = &probe.Output{Stdout: reply.Stdout, Stderr: reply.Stderr, Exit: reply.Exit}
		}
		break
	}
	return order, fired, standing
}

// peer identifies the shim. An abstract socket has no permissions, so on a shared machine its user is checked here.
func (s *server) peer(conn *net.UnixConn) (proc.Stat, bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return proc.Stat{}, false
	}
	var cred *unix.Ucred
	_ = raw.Control(func(fd uintptr) { cred, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err != nil || cred == nil || len(s.target.Confine) > 0 && int(cred.Uid) != os.Getuid() {
		return proc.Stat{}, false
	}
	return proc.Read(int(cred.Pid))
}

// receive reads the byte that says a shim is armed, and the descriptors that come with it.
func receive(conn *net.UnixConn) ([]int, error) {
	control := make([]byte, unix.CmsgSpace(4*4))
	n, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil || n == 0 {
		return nil, errors.Join(errors.New("the shim has gone"), err)
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	return unix.ParseUnixRights(&messages[0])
}

// watchExit records the end of a call. The process is not the probe's child, so it cannot be waited for.
func (s *server) watchExit(c *call) {
	if fd, err := unix.PidfdOpen(c.PID, 0); err == nil {
		if c.Alive() {
			poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}})
		}
		_ = unix.Close(fd)
	}
	for c.Alive() {
		time.Sleep(5 * time.Millisecond)
	}
	await(c.taps.Wait, drainTime)
	for worker := c.fork.Load(); worker != nil && worker.Alive(); time.Sleep(time.Millisecond) {
		_ = unix.Kill(worker.PID, unix.SIGKILL)
	}
	if c.program == probe.Pi {
		_ = os.RemoveAll(s.ownPiDir(c))
		s.warming.Do(s.warmPi)
	}
	s.log.add(probe.Record{Kind: probe.KindExit, PID: c.PID, Program: c.program})
	s.mu.Lock()
	if s.calls[c.PID] == c {
		delete(s.calls, c.PID)
	}
	s.mu.Unlock()
	close(c.gone)
}
