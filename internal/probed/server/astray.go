//go:build linux

package server

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/internal/probed/proc"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

const (
	// astrayTime is how long a starting service must keep to the wrong port, or refuse its ready path, to be given up on.
	astrayTime = 3 * time.Second
	astrayPoll = 250 * time.Millisecond
)

// unready is an answer of the ready path that is no success.
type unready struct {
	path   string
	status int
}

func (u unready) Error() string {
	return fmt.Sprintf("GET %s answered %d %s", u.path, u.status, http.StatusText(u.status))
}

// astray notices a service that is up, but not where the profile says.
type astray struct {
	// earlier are the sockets that listened before the service started.
	earlier       map[string]int
	sign          string
	since, looked time.Time
}

// failure is nil until one sign has lasted. tried is the error of the last try.
func (a *astray) failure(spec wire.Service, v *service, tried error) *wire.Failure {
	if time.Since(a.looked) < astrayPoll {
		return nil
	}
	a.looked = time.Now()
	key, sign := "ready", ""
	if answer, answered := errors.AsType[unready](tried); answered && answer.status < http.StatusInternalServerError {
		sign = fmt.Sprintf("%s is up, but %v", spec.Name, tried)
	} else if ports := a.ports(v.pid); !answered && len(ports) > 0 && !slices.Contains(ports, spec.Port) {
		key, sign = "port", fmt.Sprintf("%s listens on port %d, not on %d", spec.Name, ports[0], spec.Port)
	}
	if sign != a.sign {
		a.sign, a.since = sign, time.Now()
	}
	if sign == "" || time.Since(a.since) < astrayTime {
		return nil
	}
	return &wire.Failure{Key: key, Message: sign + ". " + v.recentOutput()}
}

func (a *astray) ports(pid int) (ports []int) {
	family, _ := proc.Descendants(pid)
	family = append(family, proc.Stat{PID: pid})
	for socket, port := range proc.Sockets(true) {
		if _, old := a.earlier[socket]; !old && slices.ContainsFunc(family, func(p proc.Stat) bool { return proc.MayHold(p.PID, socket) }) {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return ports
}
