//go:build linux

package tracer

import (
	"bytes"
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/probed/proc"
)

// connection is a socket that leads to Postgres.
type connection struct {
	link string
	// portUnknown is set for a TCP socket until its port has been looked up.
	portUnknown bool
	// open is set once the log-in is over.
	open bool
}

func (t *tracer) connect(k task, fd uint64, address []byte) {
	if len(address) < 4 {
		return
	}
	ours := int(binary.BigEndian.Uint16(address[2:])) == t.job.DBPort
	family := binary.NativeEndian.Uint16(address)
	switch family {
	case unix.AF_INET, unix.AF_INET6:
	case unix.AF_UNIX:
		ours = bytes.Contains(address, []byte(".s.PGSQL."))
	default:
		return
	}
	if link := k.link(fd); ours {
		t.sockets[link] = &connection{link: link, portUnknown: family != unix.AF_UNIX}
	}
}

// messages names what a client sends, by the message's first byte.
var messages = map[byte]string{'Q': "query", 'P': "parse", 'B': "bind", 'D': "describe", 'E': "execute", 'S': "sync",
	'H': "flush", 'C': "close", 'X': "terminate", 'd': "copy", 'c': "copy done"}

// send leaves out the log-in, which changes nothing and holds the password.
func (t *tracer) send(conn *connection, payload []byte) (probe.Point, bool) {
	if conn.portUnknown {
		if port := proc.Sockets(false)[conn.link]; port != 0 {
			t.result.ClientPorts = append(t.result.ClientPorts, port)
		}
		conn.portUnknown = false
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
