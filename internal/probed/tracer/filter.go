//go:build linux

package tracer

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's struct seccomp_data.
const (
	numberAt        = 0
	archAt          = 4
	thirdArgumentAt = 32
)

// Filter becomes the traced command, under a seccomp filter that stops it only at the calls that may change state.
// A Python start makes thousands of others. It returns only with an error.
func Filter(path string, argv []string) error {
	runtime.LockOSThread() // the filter is this thread's, and so must the exec be
	filter := program()
	err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if err == nil {
		installed := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&installed)))
		if errno != 0 {
			err = errno
		}
	}
	if err != nil {
		return fmt.Errorf("the tracer needs seccomp filters, which do not work here: %w", err)
	}
	return fmt.Errorf("cannot run %s: %w", path, syscall.Exec(path, argv, os.Environ()))
}

func program() []unix.SockFilter {
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	// skip passes over that many instructions when the test holds, or else over the other number.
	skip := func(test uint16, value uint32, holds, otherwise uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: holds, Jf: otherwise}
	}
	stop := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_TRACE}
	pass := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}

	filter := []unix.SockFilter{load(archAt), skip(unix.BPF_JEQ, auditArch, 1, 0), stop, load(numberAt)}
	for _, number := range watched {
		filter = append(filter, skip(unix.BPF_JEQ, number, 0, 1), stop)
	}
	return append(filter, skip(unix.BPF_JEQ, unix.SYS_OPENAT, 0, 3),
		load(thirdArgumentAt), skip(unix.BPF_JSET, unix.O_CREAT|unix.O_TRUNC, 0, 1), stop, pass)
}
