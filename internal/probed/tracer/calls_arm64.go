//go:build linux

package tracer

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

var legacy []uint32

// modern has nothing to do: arm64 has only the *at forms of the path-based calls.
func modern(number uint64, a [6]uint64) (uint64, [6]uint64) { return number, a }
