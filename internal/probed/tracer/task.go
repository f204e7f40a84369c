//go:build linux

package tracer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// task is a stopped thread, whose memory and descriptors can be read.
type task int

// cwd is AT_FDCWD as it sits in a register.
const cwd = uint64(1<<32 + unix.AT_FDCWD)

// peek is how much of a payload is looked at.
const peek = 256

func (k task) read(address, size uint64) []byte {
	data := make([]byte, min(size, peek))
	n, _ := unix.PtracePeekData(int(k), uintptr(address), data)
	return data[:n]
}

func (k task) word(address uint64) uint64 {
	if data := k.read(address, 8); len(data) == 8 {
		return binary.NativeEndian.Uint64(data)
	}
	return 0
}

// gather reads the start of an array of struct iovec.
func (k task) gather(address, count uint64) (data []byte) {
	for i := uint64(0); i < min(count, 16) && len(data) < peek; i++ {
		data = append(data, k.read(k.word(address+16*i), k.word(address+16*i+8))...)
	}
	return data
}

func (k task) text(address uint64) string {
	var text []byte
	for len(text) < unix.PathMax {
		part, _, ended := bytes.Cut(k.read(address+uint64(len(text)), 64), []byte{0})
		text = append(text, part...)
		if ended || len(part) == 0 {
			break
		}
	}
	return string(text)
}

// link is what a descriptor refers to.
func (k task) link(fd uint64) string {
	name := fmt.Sprintf("/proc/%d/fd/%d", k, int32(fd))
	if int32(fd) == unix.AT_FDCWD {
		name = fmt.Sprintf("/proc/%d/cwd", k)
	}
	link, _ := os.Readlink(name)
	return link
}

// path resolves a path argument, all but its last element.
func (k task) path(dir, address uint64) string {
	name := k.text(address)
	if !filepath.IsAbs(name) {
		name = k.link(dir) + "/" + name
	}
	parent, base := filepath.Split(strings.TrimRight(name, "/"))
	return filepath.Join(follow(parent), base)
}
