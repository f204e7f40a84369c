//go:build linux

// Package tracer runs a command under ptrace, lists its state-changing system calls, and can kill it
// just before one of them. It is a process of its own because it waits for any child.
package tracer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/cost"
)

// Job is read from descriptor 3. The command inherits the tracer's folder, environment and standard streams.
type Job struct {
	Path string
	Argv []string
	// State holds the state folders, with symbolic links resolved.
	State  []string
	DBPort int
	KillAt int
	// Reached, if set, is called at KillAt. With Hold the command then goes on.
	Reached func() `json:"-"`
	Hold    bool
}

// Result is written to descriptor 4.
type Result struct {
	Points []probe.Point
	Killed bool
	Exit   int
	// ClientPorts are the local ports of the command's connections to Postgres.
	ClientPorts []int
	Error       string
	// CPU is the tracer's own, in seconds.
	CPU float64
}

// Main is the tracer's process.
func Main() error {
	unix.CloseOnExec(3)
	unix.CloseOnExec(4)
	var job Job
	if err := json.NewDecoder(os.NewFile(3, "job")).Decode(&job); err != nil {
		return err
	}
	return json.NewEncoder(os.NewFile(4, "result")).Encode(job.trace())
}

// StandIn runs the job in this process's place: it ends as the command does, and returns only with an error.
func (j Job) StandIn() error {
	result := j.trace()
	switch {
	case result.Error != "":
		return errors.New(result.Error)
	case result.Killed:
		return unix.Kill(unix.Getpid(), unix.SIGKILL)
	}
	os.Exit(result.Exit)
	return nil
}

func (j Job) trace() Result {
	runtime.LockOSThread() // only the thread that started a tracee may steer it
	t := &tracer{job: j, sockets: map[string]*connection{}, tasks: map[int]bool{}, pending: map[int]int{}}
	if err := t.run(); err != nil {
		t.result.Error = err.Error()
	}
	t.result.CPU = cost.OwnCPU()
	return t.result
}

type tracer struct {
	job    Job
	result Result
	// sockets are the connections to Postgres, by their link in /proc.
	sockets map[string]*connection
	// tasks are the threads that have had their first stop.
	tasks map[int]bool
	// pending maps a thread that is inside a counted call to that point's index.
	pending map[int]int
	// ending is set once every tracee is to die.
	ending bool
}

const options = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK |
	unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_EXITKILL

func unavailable(err error) error {
	return fmt.Errorf("ptrace does not work here (an emulated image, a seccomp profile or kernel.yama.ptrace_scope can forbid it): %w", err)
}

func (t *tracer) run() error {
	root, err := syscall.ForkExec("/proc/self/exe", append([]string{os.Args[0], "filter", t.job.Path}, t.job.Argv...), &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Ptrace: true}})
	if err != nil {
		return unavailable(err)
	}
	for {
		var status unix.WaitStatus
		tid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.ECHILD):
			return nil
		case err != nil:
			return err
		case status.Stopped():
			if err := t.stopped(tid, status, tid == root); err != nil {
				t.end()
				return unavailable(err)
			}
		default:
			delete(t.tasks, tid)
			if tid == root {
				t.result.Exit = ExitCode(status)
				t.end()
			}
		}
	}
}

// ExitCode is a shell's view of how a process ended.
func ExitCode(status unix.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// end kills every tracee. One that is stopped at the entry of a call never makes it.
func (t *tracer) end() {
	t.ending = true
	for tid := range t.tasks {
		_ = unix.Kill(tid, unix.SIGKILL)
	}
}

func (t *tracer) stopped(tid int, status unix.WaitStatus, isRoot bool) (err error) {
	first := !t.tasks[tid]
	t.tasks[tid] = true
	pass := 0
	switch sig := status.StopSignal(); {
	case t.ending:
	case first && isRoot:
		err = unix.PtraceSetOptions(tid, options)
	case first && sig == unix.SIGSTOP:
	case sig == unix.SIGTRAP|0x80, int(status)>>16 == unix.PTRACE_EVENT_SECCOMP:
		err = t.syscall(tid)
	case int(status)>>16 == unix.PTRACE_EVENT_EXEC:
		// A thread that execs takes its leader's id, and its own goes without a report.
		if former, _ := unix.PtraceGetEventMsg(tid); int(former) != tid {
			delete(t.tasks, int(former))
		}
	case int(status)>>16 != 0:
	default:
		pass = int(sig)
	}
	if t.ending {
		_ = unix.Kill(tid, unix.SIGKILL)
		return nil
	}
	if _, counted := t.pending[tid]; counted && err == nil {
		err = unix.PtraceSyscall(tid, pass) // It stops again as the call returns.
	} else if err == nil {
		err = unix.PtraceCont(tid, pass)
	}
	if errors.Is(err, unix.ESRCH) { // killed meanwhile, by a sibling's exit for one
		return nil
	}
	return err
}

// syscallInfo is the kernel's struct ptrace_syscall_info. At an exit, number holds the return value.
type syscallInfo struct {
	op     uint8
	_      [3]uint8
	arch   uint32
	_      [2]uint64
	number uint64
	args   [6]uint64
	_      uint64
}

// retried are the errors after which the same call comes again. From 512 up they are the kernel's restart codes.
var retried = []int64{int64(unix.EINTR), int64(unix.EAGAIN), 512, 513, 514, 516}

func (t *tracer) syscall(tid int) error {
	var info syscallInfo
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(tid),
		unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0); errno != 0 {
		return errno
	}
	if info.op == unix.PTRACE_SYSCALL_INFO_EXIT {
		if index, ok := t.pending[tid]; ok && slices.Contains(retried, -int64(info.number)) {
			t.forget(index)
		}
		delete(t.pending, tid)
		return nil
	}
	if info.arch != auditArch {
		return errors.New("the command is built for another architecture")
	}
	if point, ok := t.classify(task(tid), info.number, info.args); ok {
		t.pending[tid] = len(t.result.Points)
		t.result.Points = append(t.result.Points, point)
		if len(t.result.Points) == t.job.KillAt && t.job.Reached != nil {
			t.job.Reached()
		}
		if len(t.result.Points) == t.job.KillAt && !t.job.Hold {
			t.result.Killed = true
			t.end()
		}
	}
	return nil
}

func (t *tracer) forget(index int) {
	t.result.Points = slices.Delete(t.result.Points, index, index+1)
	for tid, other := range t.pending {
		if other > index {
			t.pending[tid]--
		}
	}
}
