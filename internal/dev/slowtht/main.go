// Command slowtht stands in front of the reference's tht in the benchmark, and costs what a Python command's start does.
package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"syscall"

	"github.com/thothcheck/thothcheck/internal/cost"
)

const (
	// Each module costs eight system calls, as an import does.
	modules = 400
	// seconds is the CPU time that is spent after them.
	seconds = 0.145
)

func main() {
	self, err := os.Executable()
	if err == nil {
		importModules(self)
		block := make([]byte, 1<<20)
		for until := cost.OwnCPU() + seconds; cost.OwnCPU() < until; {
			sha256.Sum256(block)
		}
		err = syscall.Exec(self+"-itself", os.Args, os.Environ())
	}
	fmt.Fprintln(os.Stderr, "slowtht:", err)
	os.Exit(1)
}

// importModules wants only the calls, so it ignores their results.
func importModules(file string) {
	var info syscall.Stat_t
	buffer := make([]byte, 512)
	for range modules {
		_, _ = syscall.Stat(file+".py", &info), syscall.Stat(file, &info)
		fd, _ := syscall.Open(file, syscall.O_RDONLY, 0)
		_ = syscall.Fstat(fd, &info)
		_, _ = syscall.Seek(fd, 0, 1)
		_, _ = syscall.Read(fd, buffer)
		_, _ = syscall.Read(fd, buffer)
		_ = syscall.Close(fd)
	}
}
