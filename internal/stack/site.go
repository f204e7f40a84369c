// Package stack starts a target under a probe, in containers or as local processes, and removes it again.
package stack

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/platform/engine"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

const (
	driverAuto   = "auto"
	driverDocker = "docker"
	driverLocal  = "local"

	// cleanupTime bounds the removal of a stack or a site.
	cleanupTime = 90 * time.Second
	// probeTime is how long a probe may take to answer after its start.
	probeTime = 40 * time.Second
	// healthTime is how long a running probe, Postgres or the engine may take over a trivial request.
	healthTime = 15 * time.Second
)

// ErrUnsuited is wrapped by Open when the profile cannot run on the chosen driver at all.
var ErrUnsuited = errors.New("the profile does not suit the driver")

// Error is a failure to bring something up, for which the profile may be to blame.
type Error struct {
	// Key is the profile key to look at. It may be empty.
	Key string
	Err error
}

// Error returns the cause.
func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Options are the choices of one run.
type Options struct {
	// Driver is "auto" (the default), "docker" or "local".
	Driver string
	// Keep allows Stack.Keep and Site.Keep.
	Keep bool
	// Hasty ends a wait as soon as the target seems to be doing something else than the profile says. A slow target
	// can be misjudged that way, so it suits advice, and never a verdict.
	Hasty bool
	// Unisolated lets the target run on a machine that cannot isolate it. On any other it changes nothing.
	Unisolated bool
	// Note receives what the user should be told. An indented note is the progress of the one before it.
	Note func(string)
}

// facts are what the processes of one run share.
type facts struct {
	ID, Driver, Dir         string
	Token, Password         string
	Keep, Hasty, Unisolated bool
	// Namespaces is set if this machine allows them.
	Namespaces bool
	// Images maps "backend", and each service with an image of its own, to that image.
	Images   map[string]engine.Image
	Postgres engine.Image
	// HiddenCopies are the copies of hidden files that the backend's image keeps where no pattern names them.
	HiddenCopies []string
	// Checkout, with its links resolved, Confinement and NetworkCut are the local driver's.
	Checkout    string
	Confinement confinement
	NetworkCut  bool
	// Built is the folder of the local stack in which stack.build ran.
	Built string
	// Stale is the output in a stack that is older than its sources.
	Stale []wire.Stale
	// DB is the server that the stacks share.
	DB postgres
}

// Site is what the stacks of one run share: the driver, the images, the network and Postgres.
type Site struct {
	facts   facts
	profile *profile.Profile
	driver  driver
	// lock and nodes belong to the opener. The lock tells other runs that this one is alive.
	lock  *os.File
	nodes []*node

	mu    sync.Mutex
	spent cost.Cost
}

// Open prepares a run. It also removes what dead runs have left.
func Open(ctx context.Context, p *profile.Profile, options Options) (*Site, error) {
	note := options.Note
	if note == nil {
		note = func(string) {}
	}
	if err := hide.Check(p.Stack.Hide); err != nil {
		return nil, unsuited(p, "stack.hide", err.Error())
	}
	name, err := chooseDriver(p, options.Driver, note)
	if err != nil {
		return nil, err
	}
	s := &Site{profile: p, facts: facts{ID: rundir.NewID(), Driver: name, Token: rand.Text(), Password: rand.Text(),
		Keep: options.Keep, Hasty: options.Hasty, Unisolated: options.Unisolated}}
	if err := s.bindDriver(); err != nil {
		return nil, err
	}
	if s.facts.Dir, s.lock, err = rundir.Claim(s.facts.ID); err != nil {
		return nil, err
	}
	// Another run's leftovers are no reason to stop this one.
	_ = sweep(ctx, sweepOptions{docker: name == driverDocker, note: func(string) {}})
	if err := s.driver.open(ctx, note); err != nil {
		return nil, errors.Join(asError(err), s.Close())
	}
	return s, nil
}

// Reload has the stacks to come run the checkout as it is after those files were edited. No stack may be up.
func (s *Site) Reload(ctx context.Context, edited []string, note func(string)) error {
	return asError(s.driver.reload(ctx, edited, note))
}

func chooseDriver(p *profile.Profile, asked string, note func(string)) (string, error) {
	hasImage := p.Stack.HasImage()
	why := ""
	switch asked {
	case driverDocker:
		if !hasImage {
			return "", unsuited(p, "stack", "the docker driver needs stack.image or stack.dockerfile")
		}
		return driverDocker, nil
	case driverAuto, "":
		why = "the profile has no image or dockerfile"
		if hasImage {
			_, err := engine.Connect()
			if err == nil {
				note("Using the docker driver: an engine answers.")
				return driverDocker, nil
			}
			why = err.Error()
		}
	case driverLocal:
	default:
		return "", fmt.Errorf("%w: there is no driver %q, only auto, docker and local", ErrUnsuited, asked)
	}
	if key, lack := localLack(p); lack != "" {
		return "", unsuited(p, key, strings.TrimPrefix(why+", and "+lack, ", and "))
	}
	if why != "" {
		note("Using the local driver: " + why + ".")
	}
	return driverLocal, nil
}

// localLack says why the local driver cannot run a profile, if it cannot.
func localLack(p *profile.Profile) (key, lack string) {
	if runtime.GOOS != "linux" {
		return "stack", "the local driver runs only on Linux"
	}
	if len(p.Stack.Command) == 0 {
		return "stack", "the local driver needs stack.command"
	}
	for name, service := range p.Services {
		if service.Image != "" {
			return "services." + name + ".image", "the local driver cannot run the image of service " + name
		}
		if service.Dockerfile != "" {
			return "services." + name + ".dockerfile", "the local driver cannot build service " + name
		}
	}
	return "", ""
}

func unsuited(p *profile.Profile, key, why string) error {
	return &Error{Key: key, Err: fmt.Errorf("%s: %w: %s", p.Where(key), ErrUnsuited, why)}
}

func isReference(p *profile.Profile) bool { return strings.HasPrefix(p.Name+":", "reference:") }

func (s *Site) bindDriver() error {
	if s.facts.Driver == driverLocal {
		s.driver = local{s}
		return nil
	}
	e, err := engine.Connect()
	s.driver = docker{s, e}
	return err
}

// Handle lets another process Attach. It holds the run's secrets, so keep it off command lines.
func (s *Site) Handle() string {
	text, _ := json.Marshal(s.facts)
	return base64.StdEncoding.EncodeToString(text)
}

// Attach joins a Site that another process has opened with the same profile.
func Attach(handle string, p *profile.Profile) (*Site, error) {
	s := &Site{profile: p}
	text, err := base64.StdEncoding.DecodeString(handle)
	if err != nil || json.Unmarshal(text, &s.facts) != nil || s.facts.ID == "" {
		return nil, errors.New("that is not the handle of a site")
	}
	return s, s.bindDriver()
}

// ID names the run to CleanRun.
func (s *Site) ID() string { return s.facts.ID }

// Driver is "docker" or "local".
func (s *Site) Driver() string { return s.facts.Driver }

// Hasty reports whether the site was opened so.
func (s *Site) Hasty() bool { return s.facts.Hasty }

// Image is the digest of the target's image. It is empty on the local driver.
func (s *Site) Image() string { return s.facts.Images[backend].ID }

// OpenNetwork reports whether the target can reach whatever this machine can.
func (s *Site) OpenNetwork() bool { return s.facts.Driver == driverLocal && !s.facts.NetworkCut }

// Secrets are the database password and the probes' token.
func (s *Site) Secrets() []string { return []string{s.facts.Password, s.facts.Token} }

// Close removes everything of the run, the stacks of other processes included. On an attached Site it does nothing.
func (s *Site) Close() error {
	if s.lock == nil {
		return nil
	}
	defer s.release()
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTime)
	defer cancel()
	return errors.Join(s.driver.remove(ctx, ""), removeTree(s.facts.Dir))
}

// Keep takes the place of Close: the Site, and its stacks that were kept, stay up until Clean.
func (s *Site) Keep() error {
	if s.lock == nil || !s.facts.Keep {
		return errors.New("only the process that opened a site with Options.Keep can keep it")
	}
	if _, err := detach(s.nodes); err != nil {
		return errors.Join(err, s.Close())
	}
	defer s.release()
	// A local stack is mounted on its checkout, which may be a temporary one.
	return errors.Join(rundir.Keep(s.facts.Dir, s.facts.ID), rundir.Keep(s.facts.Checkout, s.facts.ID))
}

func (s *Site) release() {
	release(s.nodes)
	_ = s.lock.Close()
	s.lock, s.nodes = nil, nil
}
