//go:build linux

package tracer

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// watched are the calls that classify knows, but for openat, which Filter lets pass unless it may write.
var watched = append([]uint32{unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_SENDTO, unix.SYS_WRITEV, unix.SYS_PWRITEV, unix.SYS_PWRITEV2,
	unix.SYS_SENDMSG, unix.SYS_SENDMMSG, unix.SYS_SENDFILE, unix.SYS_FALLOCATE, unix.SYS_COPY_FILE_RANGE, unix.SYS_SPLICE, unix.SYS_CONNECT,
	unix.SYS_OPENAT2, unix.SYS_FTRUNCATE, unix.SYS_TRUNCATE, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_SYMLINKAT,
	unix.SYS_MKDIRAT, unix.SYS_UNLINKAT}, legacy...)

// classify says whether a call, about to be made, changes state. One that is bound to fail does not.
func (t *tracer) classify(k task, number uint64, a [6]uint64) (probe.Point, bool) {
	switch number, a = modern(number, a); number {
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_SENDTO:
		return t.write(k, a[0], func() []byte { return k.read(a[1], a[2]) })
	case unix.SYS_WRITEV, unix.SYS_PWRITEV, unix.SYS_PWRITEV2:
		return t.write(k, a[0], func() []byte { return k.gather(a[1], a[2]) })
	case unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		return t.write(k, a[0], func() []byte { return k.gather(k.word(a[1]+16), k.word(a[1]+24)) })
	case unix.SYS_SENDFILE, unix.SYS_FALLOCATE:
		return t.write(k, a[0], func() []byte { return nil })
	case unix.SYS_COPY_FILE_RANGE, unix.SYS_SPLICE:
		return t.write(k, a[2], func() []byte { return nil })
	case unix.SYS_CONNECT:
		t.connect(k, a[0], k.read(a[1], a[2]))
	case unix.SYS_OPENAT:
		return t.open(k, a[0], a[1], a[2])
	case unix.SYS_OPENAT2:
		return t.open(k, a[0], a[1], k.word(a[2]))
	case unix.SYS_FTRUNCATE:
		return t.point("truncate", k.link(a[0]))
	case unix.SYS_TRUNCATE:
		return t.point("truncate", follow(k.path(cwd, a[0])))
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		if from := k.path(a[0], a[1]); exists(from) {
			if point, ok := t.point("rename", k.path(a[2], a[3])); ok {
				return point, true
			}
			return t.point("rename", from)
		}
	case unix.SYS_LINKAT:
		return t.add("link", k.path(a[2], a[3]))
	case unix.SYS_SYMLINKAT:
		return t.add("link", k.path(a[1], a[2]))
	case unix.SYS_MKDIRAT:
		return t.add("mkdir", k.path(a[0], a[1]))
	case unix.SYS_UNLINKAT:
		return t.remove(k.path(a[0], a[1]), a[2]&unix.AT_REMOVEDIR != 0)
	}
	return probe.Point{}, false
}

func (t *tracer) write(k task, fd uint64, payload func() []byte) (probe.Point, bool) {
	link := k.link(fd)
	if conn := t.sockets[link]; conn != nil {
		return t.send(conn, payload())
	}
	return t.point("write", link)
}

func (t *tracer) open(k task, dir, name, flags uint64) (probe.Point, bool) {
	if flags&(unix.O_CREAT|unix.O_TRUNC) == 0 {
		return probe.Point{}, false
	}
	path := follow(k.path(dir, name))
	switch there := exists(path); {
	case !there && flags&unix.O_CREAT != 0:
		return t.add("create", path)
	case there && flags&unix.O_TRUNC != 0 && flags&unix.O_EXCL == 0:
		return t.point("truncate", path)
	}
	return probe.Point{}, false
}

func (t *tracer) add(call, path string) (probe.Point, bool) {
	point, ok := t.point(call, path)
	return point, ok && !exists(path) && exists(filepath.Dir(path))
}

func (t *tracer) remove(path string, dir bool) (probe.Point, bool) {
	info, err := os.Lstat(path)
	if err != nil || info.IsDir() != dir {
		return probe.Point{}, false
	}
	if !dir {
		return t.point("unlink", path)
	}
	entries, _ := os.ReadDir(path)
	point, ok := t.point("rmdir", path)
	return point, ok && len(entries) == 0
}

func (t *tracer) point(call, path string) (probe.Point, bool) {
	for _, folder := range t.job.State {
		if path == folder {
			return probe.Point{Call: call, Target: filepath.Base(path)}, true
		}
		if name, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, "/")+"/"); ok {
			return probe.Point{Call: call, Target: name}, true
		}
	}
	return probe.Point{}, false
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func follow(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
