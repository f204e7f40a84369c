//go:build linux

package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/cost"
	"github.com/thothcheck/thothcheck/internal/probed/tracer"
)

// maxCommandOutput is how much of each of a command's streams is kept.
const maxCommandOutput = 16 << 20

var commandCount atomic.Int64

func (s *server) run(ctx context.Context, command probe.Command) (probe.Output, error) {
	return s.runWith(ctx, command)
}

// runWith runs a command whose descriptors from 3 up are extra, and closes those.
func (s *server) runWith(ctx context.Context, command probe.Command, extra ...*os.File) (probe.Output, error) {
	readers, writers, err := s.pipes(3)
	if err != nil {
		closeAll(extra...)
		return probe.Output{}, err
	}
	defer closeAll(writers[0], readers[1], readers[2])
	owner := harnessPrefix + strconv.FormatInt(commandCount.Add(1), 10)
	c, err := s.spawn(launch{owner: owner, dir: s.path(command.Dir), argv: command.Argv, env: s.commandEnv(command.Env),
		files: append([]*os.File{readers[0], writers[1], writers[2]}, extra...)})
	if err != nil {
		return probe.Output{Exit: 127, Stderr: err.Error() + "\n"}, nil
	}
	go func() { _, _ = io.WriteString(writers[0], command.Stdin); closeAll(writers[0]) }()
	var streams [2]bytes.Buffer
	var reading sync.WaitGroup
	for i := range streams {
		reading.Go(func() { collect(&streams[i], readers[i+1]) })
	}
	select {
	case <-c.reaped:
	case <-ctx.Done():
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return probe.Output{}, errors.Join(ctx.Err(), s.end(cleanup, func(other string) bool { return other == owner }))
	}
	// A child that the command left behind may hold the pipes.
	for _, reader := range readers[1:] {
		_ = reader.SetReadDeadline(time.Now().Add(drainTime))
	}
	reading.Wait()
	return probe.Output{Stdout: streams[0].String(), Stderr: streams[1].String(), Exit: tracer.ExitCode(c.status)}, nil
}

// collect reads a pipe to its end. After its deadline it still takes what is already in the pipe.
func collect(into *bytes.Buffer, pipe *os.File) {
	_, err := io.Copy(into, io.LimitReader(pipe, maxCommandOutput))
	if err == nil {
		_, _ = io.Copy(io.Discard, pipe)
		return
	}
	_ = pipe.SetReadDeadline(time.Now().Add(drainTime))
	rest := make([]byte, 1<<20)
	n, _ := pipe.Read(rest)
	into.Write(rest[:n])
}

func (s *server) trace(ctx context.Context, command probe.Command, killAt int, dry []probe.Point) (probe.Trace, error) {
	if killAt < 0 || dry != nil && killAt > len(dry) {
		return probe.Trace{}, fmt.Errorf("there is no point %d: the dry run had %d", killAt, len(dry))
	}
	if len(command.Argv) == 0 {
		return probe.Trace{}, errors.New("the command is empty")
	}
	path, err := lookPath(s.program(command.Argv[0]), s.commandEnv(command.Env)["PATH"], s.path(command.Dir))
	if err != nil {
		return probe.Trace{Output: probe.Output{Exit: 127, Stderr: err.Error() + "\n"}}, nil
	}
	existing := s.stateNames()
	job := tracer.Job{Path: path, Argv: command.Argv, State: s.target.State, DBPort: s.setup.DB.Port, KillAt: killAt}
	output, result, err := s.runTracer(ctx, command, job)
	if err != nil {
		return probe.Trace{}, err
	}
	output.Exit = result.Exit
	if err := cmp.Or(s.dbRelay.awaitGone(ctx, result.ClientPorts), s.db.awaitGone(ctx, result.ClientPorts)); err != nil {
		return probe.Trace{}, err
	}
	// How many folders a command makes may depend on the clock, if it names them after the time.
	makesFolder := func(point probe.Point) bool { return point.Call == "mkdir" }
	points := slices.DeleteFunc(slices.Clone(result.Points), makesFolder)
	dry = slices.DeleteFunc(slices.Clone(dry), makesFolder)
	for i, point := range points {
		if killAt > 0 && i < len(dry) && !samePoint(point, dry[i], existing) {
			return probe.Trace{}, fmt.Errorf("the command does not repeat itself: point %d was %q in the dry run, and is now %q",
				i+1, dry[i].Call+" "+dry[i].Target, point.Call+" "+point.Target)
		}
	}
	if killAt > 0 && !result.Killed && (dry == nil || len(points) < len(dry)) {
		return probe.Trace{}, fmt.Errorf("the command does not repeat itself: it exited with code %d after %d points, before point %d. %s",
			output.Exit, len(result.Points), killAt, strings.TrimSpace(output.Stderr))
	}
	return probe.Trace{Output: output, Points: result.Points, Killed: result.Killed}, nil
}

func (s *server) runTracer(ctx context.Context, command probe.Command, job tracer.Job,
) (output probe.Output, result tracer.Result, err error) {
	readers, writers, err := s.pipes(2)
	if err != nil {
		return output, result, err
	}
	defer closeAll(writers[0], readers[1])
	go func() { _ = json.NewEncoder(writers[0]).Encode(job) }()
	decoded := make(chan error, 1)
	var reported tracer.Result
	go func() { decoded <- json.NewDecoder(readers[1]).Decode(&reported) }()
	command.Argv = []string{s.executable(), "trace"}
	if output, err = s.runWith(ctx, command, readers[0], writers[1]); err != nil {
		return output, result, err
	}
	if <-decoded != nil {
		return output, result, fmt.Errorf("the tracer failed with code %d: %s", output.Exit, strings.TrimSpace(output.Stderr))
	}
	s.spend(cost.Cost{HarnessCPU: reported.CPU})
	if reported.Error != "" {
		return output, result, errors.New(reported.Error)
	}
	return output, reported, nil
}

// stateNames holds the targets of points that existed before the command.
func (s *server) stateNames() map[string]bool {
	names := map[string]bool{}
	for _, folder := range s.target.State {
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			name, _ := filepath.Rel(folder, path)
			names[name] = true
			return nil
		})
	}
	return names
}

// samePoint allows for payloads, and for names that the command made up, which may differ on each run.
func samePoint(a, b probe.Point, existing map[string]bool) bool {
	if a.Call != b.Call {
		return false
	}
	if a.Call == "send" {
		kindA, _, _ := strings.Cut(a.Target, " ")
		kindB, _, _ := strings.Cut(b.Target, " ")
		return kindA == kindB
	}
	return a.Target == b.Target || !existing[a.Target] && !existing[b.Target]
}
