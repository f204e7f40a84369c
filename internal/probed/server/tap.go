//go:build linux

package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// maxRPCLine is the longest line that is held back for its newline. A longer one passes in pieces.
const maxRPCLine = 16 << 20

// tap stands in the streams that a shim handed over, each as a descriptor to read and one to write. Its output comes last.
func (s *server) tap(c *call, fds []int) {
	filters := []filter{s.tapWhole(probe.KindStdin, c), s.tapWhole(probe.KindStdout, c)}
	if c.program == probe.Pi {
		filters[0] = unheld(byLine(maxRPCLine, func(line []byte) []byte { return s.recordLine(probe.KindToPi, c, line) }))
		filters[1] = byLine(maxRPCLine, func(line []byte) []byte { return s.recordLine(probe.KindFromPi, c, s.disturb(c, line)) })
	}
	for i, pass := range filters[len(filters)-len(fds)/2:] {
		c.taps.Go(func() { pump(fds[2*i], fds[2*i+1], pass) })
	}
}

// filter turns what was read into what is written. It is called with nil at the end.
type filter func(chunk []byte) []byte

func (s *server) tapWhole(kind string, c *call) filter {
	var printed []byte
	return func(chunk []byte) []byte {
		if chunk == nil {
			s.log.add(probe.Record{Kind: kind, PID: c.PID, Program: c.program, Text: string(printed)})
		} else if len(printed) < maxCommandOutput {
			printed = append(printed, chunk...)
		}
		return chunk
	}
}

func (s *server) recordLine(kind string, c *call, line []byte) []byte {
	if len(line) > 0 {
		s.log.add(probe.Record{Kind: kind, PID: c.PID, Text: string(bytes.TrimRight(line, "\r\n"))})
	}
	return line
}

// byLine gives each whole line, with its newline, to pass. One that reaches the limit goes in pieces.
func byLine(limit int, pass func(line []byte) []byte) filter {
	var held []byte
	return func(chunk []byte) (out []byte) {
		for part := range bytes.Lines(chunk) {
			held = append(held, part...)
			if held[len(held)-1] == '\n' || len(held) >= limit {
				out, held = append(out, pass(held)...), nil
			}
		}
		if chunk == nil && len(held) > 0 {
			out, held = pass(held), nil
		}
		return out
	}
}

// unheld shows each chunk to the filter, and passes it on as it is. So a reader that has stopped holds up the writer.
func unheld(see filter) filter {
	return func(chunk []byte) []byte {
		see(chunk)
		return chunk
	}
}

// disturb applies the rules to one line from Pi.
func (s *server) disturb(c *call, line []byte) []byte {
	var head struct{ Type, Command string }
	if !bytes.Contains(line, []byte(`"response"`)) || json.Unmarshal(line, &head) != nil || head.Type != "response" {
		return line
	}
	fired := s.rules.fire(nil, func(r probe.Rule) bool { return r.RPC != "" && r.RPC == head.Command })
	if fired == nil {
		return line
	}
	time.Sleep(fired.Delay)
	if fired.Freeze && c.Alive() {
		_ = unix.Kill(c.PID, unix.SIGSTOP)
	}
	s.recordFault(c, fired)
	if fired.Silence {
		return nil
	}
	var response map[string]json.RawMessage
	_ = json.Unmarshal(line, &response)
	delete(response, "data")
	response["success"] = json.RawMessage("false")
	response["error"], _ = json.Marshal(head.Command + " was refused by thothcheck")
	refusal, _ := json.Marshal(response)
	return append(refusal, '\n')
}

// pump copies src to dst, and closes both when either ends, so that each side sees the other go as it would
// without a tap. It leaves their flags alone, since other processes may share them.
func pump(src, dst int, pass filter) {
	defer func() {
		writeAll(dst, pass(nil))
		_, _ = unix.Close(src), unix.Close(dst)
	}()
	for buffer := make([]byte, 64<<10); ; {
		watched := []unix.PollFd{{Fd: int32(src), Events: unix.POLLIN}, {Fd: int32(dst)}}
		poll(watched)
		if watched[0].Revents == 0 {
			return
		}
		n, err := unix.Read(src, buffer)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		}
		if n <= 0 || !writeAll(dst, pass(buffer[:n])) {
			return
		}
	}
}

func writeAll(fd int, data []byte) bool {
	for len(data) > 0 {
		switch n, err := unix.Write(fd, data); {
		case err == nil:
			data = data[n:]
		case errors.Is(err, unix.EAGAIN):
			poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}})
		case !errors.Is(err, unix.EINTR):
			return false
		}
	}
	return true
}

func poll(fds []unix.PollFd) {
	for {
		if _, err := unix.Poll(fds, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
