//go:build linux

package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/user"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
	"github.com/thothcheck/thothcheck/internal/probed/shim"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
)

func (s *server) configure(_ context.Context, setup wire.Setup) error {
	credential, homeDir, err := lookupUser(setup.User)
	if err != nil {
		return err
	}
	env := map[string]string{"HOME": homeDir, "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	maps.Copy(env, setup.Env)
	setup.Env, setup.ProgramHome = env, cmp.Or(setup.ProgramHome, env["HOME"])
	folders := filepath.SplitList(env["PATH"])
	for i, folder := range folders {
		folders[i] = home.ExpandTo(setup.ProgramHome, folder)
	}
	env["PATH"] = strings.Join(folders, ":")
	if setup.Root, err = filepath.EvalSymlinks(setup.Root); err != nil {
		return wire.Blame("stack.root", fmt.Errorf("the root folder is missing: %w", err))
	}
	s.setup, s.user, s.db.config = setup, credential, setup.DB
	for _, dir := range setup.Owned {
		if err := errors.Join(s.makeDirs(dir), s.own(dir)); err != nil {
			return err
		}
	}
	if setup.DB.Socket != "" {
		return s.dbRelay.listen(setup.DB.Port, setup.DB.Socket)
	}
	return nil
}

// lookupUser reads an image's USER as an engine does. The credential is nil when nothing need change.
func lookupUser(spec string) (*syscall.Credential, string, error) {
	account, err := user.GetExecUserPath(spec, &user.ExecUser{Uid: os.Getuid(), Home: "/"}, "/etc/passwd", "/etc/group")
	if err != nil {
		return nil, "", fmt.Errorf("there is no user %q: %w", spec, err)
	}
	if spec == "" {
		return nil, account.Home, nil
	}
	credential := &syscall.Credential{Uid: uint32(account.Uid), Gid: uint32(account.Gid)}
	for _, group := range append(account.Sgids, account.Gid) {
		credential.Groups = append(credential.Groups, uint32(group))
	}
	return credential, account.Home, nil
}

// prepare readies the stack for the target, before any of its code has run.
func (s *server) prepare(ctx context.Context, target wire.Target) (err error) {
	s.target = target
	if err := s.removeHidden(ctx); err != nil {
		return wire.Blame("stack.hide", err)
	}
	for _, name := range slices.Sorted(maps.Keys(target.Files)) {
		if err := s.writeFile(ctx, name, []byte(target.Files[name]), 0); err != nil {
			return wire.Blame("stack.files", err)
		}
	}
	for i, folder := range target.State {
		if target.State[i], err = s.inside(folder); err != nil {
			return wire.Blame("stack.state", err)
		}
		// A missing folder is left for the target to make, since the name may be a file's.
		if err := s.makeDirs(filepath.Dir(target.State[i])); err != nil {
			return wire.Blame("stack.state", err)
		}
	}
	if err := s.preparePi(); err != nil {
		return wire.Blame("stack.env", err)
	}
	socket := "@thothcheck-" + rand.Text()
	for _, program := range []string{probe.Tht, probe.Pi} {
		_, missing := lookPath(program, s.setup.Env["PATH"], s.setup.Root)
		if missing != nil && program == probe.Tht && target.Shims[program] == (wire.Shim{}) {
			continue // Some checks need no tht. The others say that it is missing.
		}
		if err := s.placeShim(ctx, program, target.Shims[program], socket); err != nil {
			return wire.Blame("stack.shims."+program, err)
		}
	}
	s.prepared, s.obeysPermissions = time.Now(), s.rootOwnsItsFolders()
	for _, output := range target.Stale {
		if err := s.reads.watch(s.path(output.Output)); err != nil {
			return err
		}
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	s.watched.Store(true)
	go s.enforceLimits()
	go acceptAll(listener, func(conn net.Conn) { s.answerShim(conn.(*net.UnixConn)) })
	model, err := net.Listen("tcp", target.Model.Addr)
	if err != nil {
		return err
	}
	go serveHTTP(model, http.HandlerFunc(s.serveModel))
	return nil
}

// shimDir holds the shims that go on a service's PATH, or all of them, for a command's.
func (s *server) shimDir(all bool) string {
	if all {
		return filepath.Join(s.boot.Dir, "commands")
	}
	return filepath.Join(s.boot.Dir, "shims")
}

func (s *server) placeShim(ctx context.Context, program string, placement wire.Shim, socket string) error {
	if placement.Interpreter != "" {
		return s.placeEntry(ctx, program, placement, socket)
	}
	name := s.program(cmp.Or(s.setup.Env[placement.Variable], program))
	if placement.Path != "" {
		name = s.path(s.program(placement.Path))
	}
	original, err := lookPath(name, s.setup.Env["PATH"], s.setup.Root)
	if err != nil {
		return err
	}
	if !isExecutable(original) {
		return fmt.Errorf("%s is not an executable file", original)
	}
	stub := shim.Stub{Program: program, Socket: socket, Real: original, Name: original}
	places := []string{filepath.Join(s.shimDir(true), program)}
	switch placement.By {
	case "", "path":
		places = append(places, filepath.Join(s.shimDir(false), program))
	case "variable":
		s.imposed[placement.Variable] = places[0]
	case "replace":
		dir, err := s.inside(filepath.Dir(original))
		if err != nil {
			return err
		}
		if stub.Real, err = moveAside(filepath.Join(dir, filepath.Base(original))); err != nil {
			return err
		}
		places = append(places, original)
	default:
		return fmt.Errorf("a shim cannot be placed by %q", placement.By)
	}
	s.real[program] = stub.Real
	for _, place := range places {
		err = cmp.Or(err, s.putStub(place, stub))
	}
	return err
}

func (s *server) commandEnv(own map[string]string) map[string]string { return s.env(own, true) }

func (s *server) env(own map[string]string, allShims bool) map[string]string {
	env := map[string]string{}
	for _, layer := range []map[string]string{s.setup.Env, own, s.imposed} {
		maps.Copy(env, layer)
	}
	if len(s.real) > 0 {
		env["PATH"] = s.shimDir(allShims) + ":" + env["PATH"]
	}
	return env
}

// removeHidden deletes the hidden files from a container's own layer, and proves on either driver that they are gone.
func (s *server) removeHidden(ctx context.Context) error {
	hidden := s.target.Hidden
	if s.target.InContainer {
		found, err := hide.Find(ctx, s.setup.Root, s.target.Hide, s.boot.Dir)
		if err != nil {
			return err
		}
		hidden = slices.Concat(hidden, found.Hidden)
		for _, path := range hidden {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	for _, path := range hidden {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s should be hidden, but is in the stack", path)
		}
	}
	return nil
}
