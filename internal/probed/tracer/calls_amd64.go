//go:build linux

package tracer

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

var legacy = []uint32{unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_RENAME, unix.SYS_LINK, unix.SYS_SYMLINK,
	unix.SYS_MKDIR, unix.SYS_UNLINK, unix.SYS_RMDIR}

// modern turns the old path-based calls into their *at forms, which are all that newer architectures have.
func modern(number uint64, a [6]uint64) (uint64, [6]uint64) {
	switch number {
	case unix.SYS_OPEN:
		return unix.SYS_OPENAT, [6]uint64{cwd, a[0], a[1]}
	case unix.SYS_CREAT:
		return unix.SYS_OPENAT, [6]uint64{cwd, a[0], unix.O_CREAT | unix.O_TRUNC}
	case unix.SYS_RENAME:
		return unix.SYS_RENAMEAT, [6]uint64{cwd, a[0], cwd, a[1]}
	case unix.SYS_LINK:
		return unix.SYS_LINKAT, [6]uint64{cwd, a[0], cwd, a[1]}
	case unix.SYS_SYMLINK:
		return unix.SYS_SYMLINKAT, [6]uint64{a[0], cwd, a[1]}
	case unix.SYS_MKDIR:
		return unix.SYS_MKDIRAT, [6]uint64{cwd, a[0]}
	case unix.SYS_UNLINK:
		return unix.SYS_UNLINKAT, [6]uint64{cwd, a[0]}
	case unix.SYS_RMDIR:
		return unix.SYS_UNLINKAT, [6]uint64{cwd, a[0], unix.AT_REMOVEDIR}
	}
	return number, a
}
