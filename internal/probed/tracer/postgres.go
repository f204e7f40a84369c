//go:build linux

package tracer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// connection is a socket that leads to Postgres.
type connection struct {
	inode string
	// table is the file in /proc/PID/net that lists it, until its port has been looked up.
	table string
	// open is set once the log-in is over.
	open bool
}

func (t *tracer) connect(k task, fd uint64, address []byte) {
	if len(address) < 4 {
		return
	}
	ours := int(binary.BigEndian.Uint16(address[2:])) == t.job.DBPort
	var table string
	switch binary.NativeEndian.Uint16(address) {
	case unix.AF_INET:
		table = "tcp"
	case unix.AF_INET6:
		table = "tcp6"
	case unix.AF_UNIX:
		ours = bytes.Contains(address, []byte(".s.PGSQL."))
	default:
		return
	}
	if link := k.link(fd); ours {
		t.sockets[link] = &connection{inode: strings.Trim(link, "socket:[]"), table: table}
	}
}

// messages names what a client sends, by the message's first byte.
var messages = map[byte]string{'Q': "query", 'P': "parse", 'B': "bind", 'D': "describe", 'E': "execute", 'S': "sync",
	'H': "flush", 'C': "close", 'X': "terminate", 'd': "copy", 'c': "copy done"}

// send leaves out the log-in, which changes nothing and holds the password.
func (t *tracer) send(k task, conn *connection, payload []byte) (probe.Point, bool) {
	if conn.table != "" {
		if port := k.localPort(conn.table, conn.inode); port != 0 {
			t.result.ClientPorts = append(t.result.ClientPorts, port)
		}
		conn.table = ""
	}
	if len(payload) == 0 || !conn.open && (payload[0] == 0 || payload[0] == 'p') {
		return probe.Point{}, false
	}
	conn.open = true
	kind, known := messages[payload[0]]
	if !known {
		kind = "data"
	}
	words := strings.FieldsFunc(string(payload[min(5, len(payload)):]), func(c rune) bool { return c <= ' ' || c > '~' })
	if kind == "parse" && len(words) > 0 && payload[5] != 0 {
		words = words[1:] // the statement's name
	}
	if kind != "query" && kind != "parse" {
		words = nil // parameters are the target's data
	}
	text := strings.Join(append([]string{kind}, words...), " ")
	return probe.Point{Call: "send", Target: text[:min(len(text), 80)]}, true
}

func (k task) localPort(table, inode string) int {
	file, err := os.Open(fmt.Sprintf("/proc/%d/net/%s", k, table))
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if fields := strings.Fields(lines.Text()); len(fields) > 9 && fields[9] == inode {
			_, hex, _ := strings.Cut(fields[1], ":")
			port, _ := strconv.ParseUint(hex, 16, 16)
			return int(port)
		}
	}
	return 0
}
