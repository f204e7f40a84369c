package stack

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
)

// Free ports are drawn from below Linux's ephemeral range, where no outgoing connection can take one
// while its service is down.
const (
	lowestPort  = 20000
	highestPort = 32000
)

// reserve holds a loopback port for the node, any port if asked for 0. Holding the UDP port of the same
// number is what keeps other stacks off it, in this process and in others.
func (n *node) reserve(fixed int) (int, error) {
	if fixed != 0 {
		if err := n.hold(fixed); err != nil {
			return 0, fmt.Errorf("port %d is taken, and on the local driver a fixed port allows one stack at a time: "+
				"pass {{port}} to the target, or use the docker driver (%w)", fixed, err)
		}
		return fixed, nil
	}
	for range 200 {
		if port := lowestPort + rand.IntN(highestPort-lowestPort); n.hold(port) == nil {
			return port, nil
		}
	}
	return 0, errors.New("no free port on 127.0.0.1")
}

func (n *node) hold(port int) error {
	marker, err := net.ListenPacket("udp", loopback(port))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return errors.Join(err, marker.Close())
	}
	n.held = append(n.held, func() { _ = marker.Close() })
	return listener.Close()
}
