//go:build !linux

package stack

import "syscall"

// namespaces is never called here, since the local driver runs only on Linux.
func namespaces(bool) *syscall.SysProcAttr { return nil }
