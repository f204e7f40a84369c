//go:build linux

package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

type snapshot struct {
	// trees maps each saved path to what was there, which may be nothing.
	trees map[string][]entry
	db    dump
}

func (s *server) snapshot(ctx context.Context, extra []string) (id int, err error) {
	saved := &snapshot{trees: map[string][]entry{}}
	for _, name := range slices.Concat(s.target.State, extra) {
		top, err := s.inside(name)
		if err != nil {
			return 0, err
		}
		if saved.trees[top], err = scan(top); err != nil {
			return 0, err
		}
	}
	if saved.db, err = s.db.dump(ctx); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshots = append(s.snapshots, saved)
	return len(s.snapshots), nil
}

func (s *server) restore(ctx context.Context, id int) error {
	s.mu.Lock()
	all := s.snapshots
	s.mu.Unlock()
	if id < 1 || id > len(all) {
		return fmt.Errorf("there is no snapshot %d", id)
	}
	saved := all[id-1]
	for _, top := range slices.Sorted(maps.Keys(saved.trees)) {
		// A folder above may have become a link since.
		parent, err := resolve(filepath.Dir(top))
		if err != nil {
			return err
		}
		if err := s.confined(top, filepath.Join(parent, filepath.Base(top))); err != nil {
			return err
		}
		if err := s.restoreTree(top, saved.trees[top]); err != nil {
			return err
		}
	}
	return s.db.restore(ctx, saved.db)
}

// forget drops the rules, the records, and the snapshots after that one.
func (s *server) forget(_ context.Context, after int) error {
	s.rules.clear()
	s.log.clear()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshots = slices.Clone(s.snapshots[:min(max(after, 0), len(s.snapshots))])
	return nil
}

// restoreTree touches only what differs.
func (s *server) restoreTree(top string, saved []entry) error {
	wanted := map[string]entry{}
	for _, e := range saved {
		wanted[e.path] = e
	}
	found, err := scan(top)
	if err != nil {
		return err
	}
	// Children go before their parents. What is left as it was saved needs no more work.
	for _, now := range slices.Backward(found) {
		then, ok := wanted[now.path]
		same := bytes.Equal(now.content, then.content)
		if !ok || then.mode.Type() != now.mode.Type() || now.mode&fs.ModeSymlink != 0 && !same {
			if err := os.RemoveAll(now.path); err != nil {
				return err
			}
		} else if same && now.mode == then.mode {
			delete(wanted, now.path)
		}
	}
	for _, then := range saved {
		if _, differs := wanted[then.path]; differs {
			if err := s.recreate(then); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *server) recreate(e entry) error {
	err := s.makeDirs(filepath.Dir(e.path))
	switch {
	case err != nil:
	case e.mode.IsDir():
		if err = s.makeDirs(e.path); err == nil {
			err = os.Chmod(e.path, e.mode)
		}
	case e.mode.IsRegular():
		_ = os.Chmod(e.path, 0o600) // it may be read-only
		err = s.put(e.path, e.content, e.mode)
	default:
		err = os.Symlink(string(e.content), e.path)
	}
	if err == nil && os.Getuid() == 0 {
		err = os.Lchown(e.path, e.uid, e.gid)
	}
	return err
}

func (s *server) find(ctx context.Context, text string) (probe.Places, error) {
	var places probe.Places
	for _, top := range s.target.State {
		entries, err := scan(top)
		if err != nil {
			return places, err
		}
		for _, e := range entries {
			if e.mode.IsRegular() && bytes.Contains(e.content, []byte(text)) {
				name := cmp.Or(strings.TrimPrefix(e.path[len(top):], "/"), filepath.Base(top))
				places.Files = append(places.Files, name)
			}
		}
	}
	db, err := s.db.dump(ctx)
	escaped := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\t", `\t`, "\r", `\r`).Replace(text)
	for _, table := range slices.Sorted(maps.Keys(db.tables)) {
		if rows := db.tables[table]; strings.Contains(rows, escaped) || strings.Contains(rows, hex.EncodeToString([]byte(text))) {
			places.Tables = append(places.Tables, table)
		}
	}
	return places, err
}
