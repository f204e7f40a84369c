//go:build linux

package fork

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

var (
	pythonName = regexp.MustCompile(`^python(3[.\d]*)?$`)
	// plainOptions are those of Python's options that only say how it is to run the program.
	plainOptions = regexp.MustCompile(`^-([bBEIOPqsSu]+|[XW].+)$`)
	// readAtStart are the variables that Python, the loader or the C library read before any import.
	readAtStart = regexp.MustCompile(`^(_?PYTHON|__PYVENV|LD_|LC_|LANG|LOCPATH=|TZ|HOME=|GLIBC_|MALLOC_|OPENSSL_|OMP_)`)
	// inherited are the lines of /proc/PID/status that a child takes from its parent.
	inherited = regexp.MustCompile(`(?m)^(Umask|Uid|Gid|Groups|SigIgn|CapEff|NoNewPrivs|Seccomp|Cpus_allowed):.*`)
)

// Program is a Python program, as this process would start it.
type Program struct {
	// interpreter is Python and its options, and entry is a script, or -m and a module.
	interpreter, entry []string
	// Setting is a digest of all that a fork would inherit from its server. Calls share a server only if theirs are equal.
	Setting string
}

// Find returns what executing path with those first arguments would run, or nil if a fork could not stand for it.
func Find(path string, before []string) *Program {
	argv := append([]string{path}, before...)
	if line, isScript := strings.CutPrefix(firstLine(path), "#!"); isScript {
		words := strings.Fields(line)
		if len(words) == 0 || len(words) > 2 || len(before) > 0 {
			return nil
		}
		if len(words) == 2 && filepath.Base(words[0]) == "env" {
			found, _ := exec.LookPath(words[1])
			words = []string{found}
		}
		argv = append(words, path)
	}
	if !pythonName.MatchString(filepath.Base(argv[0])) || !strings.HasPrefix(firstLine(argv[0]), "\x7fELF") || !hasPlainStreams() {
		return nil
	}
	end := 1
	for ; end < len(argv); end++ {
		if argv[end] == "-X" || argv[end] == "-W" {
			end++
		} else if !plainOptions.MatchString(argv[end]) {
			break
		}
	}
	entry := argv[min(end, len(argv)):]
	isScript, isModule := len(entry) == 1 && !strings.HasPrefix(entry[0], "-"), len(entry) == 2 && entry[0] == "-m"
	if digest, ok := setting(argv); ok && (isScript || isModule) {
		return &Program{interpreter: argv[:end], entry: entry, Setting: digest}
	}
	return nil
}

func firstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(start), "\n")
	return line
}

// hasPlainStreams reports whether each standard stream is a pipe, a socket or /dev/null.
// Python sets its streams up differently for a file or a terminal.
func hasPlainStreams() bool {
	null := unix.Mkdev(1, 3)
	for fd := range 3 {
		var info unix.Stat_t
		err := unix.Fstat(fd, &info)
		if kind := info.Mode & unix.S_IFMT; err != nil || kind != unix.S_IFIFO && kind != unix.S_IFSOCK && info.Rdev != null {
			return false
		}
	}
	return true
}

// inheritable lists the descriptors that a program would get from this process.
func inheritable() (fds []int) {
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}

// setting is not ok under a tracer, which would not follow a fork of another process.
func setting(argv []string) (digest string, ok bool) {
	status, _ := os.ReadFile("/proc/self/status")
	limits, _ := os.ReadFile("/proc/self/limits")
	mounts, _ := os.Readlink("/proc/self/ns/mnt")
	dir, err := unix.Getwd()
	variables := slices.DeleteFunc(os.Environ(), func(line string) bool { return !readAtStart.MatchString(line) })
	slices.Sort(variables)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []any{argv, inherited.FindAll(status, -1), limits, mounts, dir, variables}))
	return hex.EncodeToString(sum[:8]), err == nil && bytes.Contains(status, []byte("\nTracerPid:\t0\n"))
}
