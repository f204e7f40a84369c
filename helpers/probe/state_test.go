//go:build linux

package probe_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

type row = map[string]any

func TestFiles(t *testing.T) {
	g, toy, ctx := NewWithT(t), start(t), t.Context()
	must(t, toy.Probe.WriteFile(ctx, "new/deep/run", []byte("#!/bin/sh\necho one"), 0o755))
	must(t, toy.Probe.WriteFile(ctx, "new/deep/run", []byte("#!/bin/sh\necho two"), 0))
	must(t, toy.Probe.WriteFile(ctx, "new/a", []byte{0xff, 0}, 0))
	g.Expect(run(t, toy, "new/deep/run")).To(Equal("two\n"))
	g.Expect(toy.Probe.ReadTree(ctx, "new")).To(HaveExactElements(probe.File{Name: "a", Content: []byte{0xff, 0}}, HaveField("Name", "deep/run")))
	g.Expect(toy.Probe.ReadTree(ctx, "new/a")).To(HaveExactElements(HaveField("Name", "")))
	g.Expect(toy.Probe.Writable(ctx, "new/a")).To(Succeed())
	must(t, toy.Probe.Remove(ctx, "new"))
	g.Expect(toy.Probe.ReadFile(ctx, "new/a")).Error().To(MatchError(fs.ErrNotExist))
	g.Expect(toy.Probe.ReadTree(ctx, "new")).Error().To(MatchError(fs.ErrNotExist))
}

func TestPathsThatLeaveTheCheckoutStayInTheStack(t *testing.T) {
	g, toy, ctx := NewWithT(t), start(t), t.Context()
	outside := t.TempDir()
	run(t, toy, "ln -s "+outside+"/new dangling && ln -s "+outside+" out")
	for _, path := range []string{"out/other/file", filepath.Join(outside, "new"), "dangling"} {
		g.Expect(toy.Probe.WriteFile(ctx, path, []byte("x"), 0)).To(Succeed(), path)
		g.Expect(toy.Probe.Writable(ctx, path)).To(Succeed(), path)
	}
	g.Expect(toy.Probe.Remove(ctx, "back/notes.txt")).To(Succeed(), "a link to the checkout leads to the stack's own files")
	g.Expect(toy.Probe.Remove(ctx, "")).To(MatchError(ContainSubstring("root")))
	g.Expect(toy.Probe.Remove(ctx, "back")).To(Succeed())
	g.Expect(os.ReadFile(filepath.Join(target.Checkout, "notes.txt"))).To(BeEquivalentTo("the user's own"))
	g.Expect(os.ReadDir(outside)).To(BeEmpty())
}

func TestSQL(t *testing.T) {
	g, toy, ctx := NewWithT(t), start(t), t.Context()
	g.Expect(toy.Probe.SQL(ctx, "create table t (n int, s text, j jsonb, b bytea, ok bool, list int[]); select 1 as one")).
		To(Equal([]row{{"one": 1.0}}))
	g.Expect(toy.Probe.SQL(ctx, "insert into t values ($1, $2, $3, $4, $5, '{1,null}') returning *, $6::text as none, $7::text as empty",
		12345678, "it's; --", row{"a": []any{1}}, "bytes", true, nil, "")).
		To(Equal([]row{{"n": 12345678.0, "s": "it's; --", "j": row{"a": []any{1.0}}, "b": "bytes", "ok": true,
			"list": []any{1.0, nil}, "none": nil, "empty": ""}}))
	g.Expect(toy.Probe.SQL(ctx, "begin; select * from missing")).Error().To(MatchError(ContainSubstring(`"missing" does not exist`)))
	g.Expect(toy.Probe.SQL(ctx, "select n from t where n = $1", "7")).To(BeEmpty())
	g.Expect(toy.Probe.SQL(ctx, "select rolsuper from pg_roles where rolname = current_user")).To(Equal([]row{{"rolsuper": false}}))
	g.Expect(run(t, toy, `psql "$DB" -Atc 'select 1'; psql -w "$(echo "$DB" | sed 's/@/x@/')" 2>&1 || true`)).
		To(MatchRegexp(`^1\n.*password authentication failed`))
}

func TestRestoreAndFind(t *testing.T) {
	g, toy, ctx := NewWithT(t), start(t), t.Context()
	sql := func(query string) []row {
		rows, err := toy.Probe.SQL(ctx, query)
		must(t, err)
		return rows
	}
	state := func() any {
		return []any{run(t, toy, `cat notes.txt; ls absent 2>&1; cd $DATA; find . -printf '%p %y %m %l\n' | sort; cat s/*.txt`),
			sql(`select * from parent`), sql(`select * from "Child"`), sql(`select count(*) from pg_tables where schemaname = 'public'`)}
	}
	sql(`create table parent (id serial primary key, note text); create table "Child" (id int references parent on delete cascade, b bytea);
		insert into parent (note) values ('kept \ marker'); insert into "Child" values (1, 'binary-marker')`)
	run(t, toy, `cd $DATA; mkdir -p s/empty; echo file-marker >s/a.txt; echo b >s/b.txt; ln -s a.txt s/link`)
	before := state()
	id, err := toy.Probe.Snapshot(ctx, "notes.txt", "absent")
	must(t, err)
	for range 2 {
		g.Expect(sql(`update parent set note = 'changed'; create table later (n serial); insert into parent (note) values ('new') returning id`)).
			To(Equal([]row{{"id": 2.0}}))
		run(t, toy, `echo x | tee notes.txt absent; cd $DATA/s; echo more >>a.txt; chmod 400 a.txt; rm -r b.txt empty link; mkdir b.txt; touch b.txt/c link`)
		must(t, toy.Probe.Restore(ctx, id))
		g.Expect(state()).To(Equal(before))
	}
	g.Expect(toy.Probe.Find(ctx, "marker")).To(Equal(probe.Places{Files: []string{"s/a.txt"}, Tables: []string{`"Child"`, "parent"}}))
	g.Expect(toy.Probe.Find(ctx, `kept \ marker`)).To(Equal(probe.Places{Tables: []string{"parent"}}))
	g.Expect(toy.Probe.Restore(ctx, id+1)).To(MatchError(ContainSubstring("no snapshot")))
}

func TestTablesThatAreMadeOnFirstUseComeBack(t *testing.T) {
	g, toy, ctx := NewWithT(t), start(t), t.Context()
	const use = `create schema if not exists app; create table app.s (id serial primary key); create table l (s int references app.s);
		create view v as select * from app.s; create sequence n; insert into app.s default values; insert into l values (1)`
	empty, err := toy.Probe.Snapshot(ctx)
	must(t, err)
	g.Expect(toy.Probe.SQL(ctx, use+"; select nextval('n')")).Error().To(Succeed())
	used, err := toy.Probe.Snapshot(ctx)
	must(t, err)
	for range 2 {
		must(t, toy.Probe.Restore(ctx, empty))
		g.Expect(toy.Probe.SQL(ctx, use)).Error().To(Succeed())
		must(t, toy.Probe.Restore(ctx, empty))
		must(t, toy.Probe.Restore(ctx, used))
		g.Expect(toy.Probe.SQL(ctx, "insert into app.s default values; select count(*), max(id), nextval('n') from v, l")).
			To(Equal([]row{{"count": 2.0, "max": 2.0, "nextval": 2.0}}))
	}
}

func BenchmarkRestore(b *testing.B) {
	toy, ctx := start(b), b.Context()
	_, err := toy.Probe.SQL(ctx, "create table t (id serial, note text); insert into t (note) select 'row' from generate_series(1, 100)")
	must(b, err)
	id, err := toy.Probe.Snapshot(ctx)
	must(b, err)
	for b.Loop() {
		_, err := toy.Probe.SQL(ctx, "insert into t (note) values ('new')")
		must(b, err)
		must(b, toy.Probe.Restore(ctx, id))
	}
}
