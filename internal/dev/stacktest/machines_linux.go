package stacktest

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

// nobody is the user and group that root's tests run as, to be someone else.
const nobody = 65534

// machineVariable tells a test that it is the child of OnEachMachine, and which one.
const machineVariable = "STACKTEST_MACHINE"

// Machine is one of the situations that the local driver must work in.
type Machine struct {
	// Denied is set where no user namespace can be made, and NoOverlay where one can but an overlay does not work.
	Denied, NoOverlay bool
	// Shared is what the test's own user, who may be another, put in place beforehand.
	Shared string
}

// OnEachMachine runs the calling test in a child process as each kind of Machine, and for root also as nobody.
// prepare, if given, first fills a folder that every child can read.
func OnEachMachine(t *testing.T, prepare func(shared string), test func(Machine)) {
	t.Helper()
	if name := os.Getenv(machineVariable); name != "" {
		m := Machine{Denied: strings.HasSuffix(name, "denied"), NoOverlay: strings.HasSuffix(name, "no-overlay"),
			Shared: filepath.Dir(os.Args[0])}
		if m.Denied { // as a container's seccomp profile does
			Must(t, deny(unix.SYS_CLONE, unix.CLONE_NEWUSER))
		} else if output, err := exec.Command("unshare", "--map-root-user", "--mount", "--net", "true").CombinedOutput(); err != nil {
			t.Skipf("this machine denies namespaces: %s", output)
		}
		if m.NoOverlay { // as a temporary folder does that is on an overlay itself
			Must(t, deny(unix.SYS_MKNODAT, math.MaxUint32))
		}
		test(m)
		return
	}
	shared := sharePrograms(t)
	toy := ShareToy(t, shared)
	if prepare != nil {
		prepare(shared)
	}
	users := map[string]*syscall.Credential{"own-user": nil}
	if os.Getuid() == 0 {
		users["nobody"] = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	only := "-test.run=^" + t.Name() + "$"
	for user, credential := range users {
		for _, name := range []string{user + "-namespaces", user + "-no-overlay", user + "-denied"} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				temp := publicDir(t, 0o777)
				cmd := exec.CommandContext(t.Context(), filepath.Join(shared, "test"), only, "-test.v")
				cmd.Dir, cmd.SysProcAttr = temp, &syscall.SysProcAttr{Credential: credential}
				cmd.Env = append(os.Environ(), machineVariable+"="+name, toy,
					"THOTHCHECK_LIBEXEC="+shared, "HOME="+temp, "TMPDIR="+temp, "THOTHCHECK_CACHE="+filepath.Join(temp, "cache"))
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s", err, output)
				} else if strings.Contains(string(output), "--- SKIP") {
					t.Skipf("%s", output)
				}
			})
		}
	}
}

func publicDir(t *testing.T, mode os.FileMode) string {
	dir, err := os.MkdirTemp("/tmp", "stack")
	Must(t, errors.Join(err, os.Chmod(dir, mode)))
	t.Cleanup(func() { Must(t, os.RemoveAll(dir)) })
	return dir
}

// sharePrograms puts the test and the probe where any user can run them.
func sharePrograms(t *testing.T) string {
	dir, probe := publicDir(t, 0o755), "probe-linux-"+runtime.GOARCH
	libexec, err := tools.Libexec()
	Must(t, err)
	Must(t, errors.Join(copyProgram("/proc/self/exe", filepath.Join(dir, "test")),
		copyProgram(filepath.Join(libexec, probe), filepath.Join(dir, probe))))
	return dir
}

// deny refuses this process and its children a system call whose first argument has any of those bits.
func deny(call, bits uint32) error {
	const callNumber, firstArgument = 0, 16 // Offsets in struct seccomp_data.
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: callNumber},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: firstArgument},
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: bits, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC,
		uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
