package cli

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/thothcheck/thothcheck/internal/catalog"
	"github.com/thothcheck/thothcheck/internal/platform/yamlfile"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

const dayLayout = "2006-1-2"

// waiverEntry is a waiver as a file has it, where covers and observed may each be one text or a list.
type waiverEntry struct {
	ID, Reason, Expires, Storage, Case string
	Covers, Observed                   yaml.Node
	Exact                              bool
}

// readWaivers reads a waiver file. Each error names a file and a line.
func readWaivers(path string, findings []catalog.Finding) ([]verdict.Waiver, error) {
	top, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	if top.Kind == yaml.SequenceNode {
		return nil, yamlfile.Errorf(top, `the list must come under the key "waivers"`)
	}
	if version := yamlfile.Value(top, "version"); version != top && version.Value != "1" {
		return nil, yamlfile.Errorf(version, "this thothcheck reads waiver files of version 1, not %q", version.Value)
	}
	var file struct {
		Version int
		Waivers []waiverEntry
	}
	if err := yamlfile.Decode(top, &file); err != nil {
		return nil, err
	}
	var waivers []verdict.Waiver
	for i, entry := range file.Waivers {
		waiver, err := entry.waiver(yamlfile.Value(top, "waivers").Content[i], findings)
		if err != nil {
			return nil, err
		}
		waivers = append(waivers, waiver)
	}
	return waivers, nil
}

func (e waiverEntry) waiver(node *yaml.Node, findings []catalog.Finding) (verdict.Waiver, error) {
	w := verdict.Waiver{
		ID: strings.TrimSpace(e.ID), Reason: strings.Join(strings.Fields(e.Reason), " "),
		Case: strings.TrimSpace(e.Case), Exact: e.Exact, Storage: e.Storage, Source: yamlfile.Origin(node),
	}
	for _, required := range [][2]string{{"id", w.ID}, {"reason", w.Reason}, {"expires", e.Expires}} {
		if required[1] == "" {
			return w, yamlfile.Errorf(yamlfile.Value(node, required[0]), "the waiver has no %s; each needs id, reason and expires", required[0])
		}
	}
	if _, err := catalog.Lookup(findings, w.ID); err != nil {
		return w, yamlfile.Errorf(yamlfile.Value(node, "id"), "%v", err)
	}
	day, err := time.Parse(dayLayout, strings.TrimSpace(e.Expires))
	if err != nil {
		return w, yamlfile.Errorf(yamlfile.Value(node, "expires"), "expires must be a date written as YYYY-MM-DD, not %q", e.Expires)
	}
	w.Expires = day.Format(time.DateOnly)
	if !slices.Contains([]string{"", "files", "postgres"}, w.Storage) {
		return w, yamlfile.Errorf(yamlfile.Value(node, "storage"), "storage must be files or postgres, not %q", w.Storage)
	}

	if yamlfile.Value(node, "case") != node && w.Case == "" {
		return w, yamlfile.Errorf(yamlfile.Value(node, "case"), "case is empty; name a case, or leave the key out")
	}

	covers, err := lines(node, "covers")
	if err != nil {
		return w, err
	}
	for _, word := range covers {
		if status := verdict.Status(word); status != verdict.Fail && status != verdict.Inconclusive {
			return w, yamlfile.Errorf(yamlfile.Value(node, "covers"), "covers takes fail, inconclusive or [fail, inconclusive], not %q", word)
		}
		w.Covers = append(w.Covers, verdict.Status(word))
	}
	w.Observed, err = lines(node, "observed")
	if slices.ContainsFunc(w.Observed, func(pin string) bool { return strings.TrimSpace(strings.ReplaceAll(pin, "<*>", "")) == "" }) {
		return w, yamlfile.Errorf(yamlfile.Value(node, "observed"), "<*> alone would match every failure; add text to it, or leave the key out")
	}
	return w, err
}

// lines reads a text or a list of texts, a line at a time. An empty one is an error, since an empty
// pin would match every failure.
func lines(mapping *yaml.Node, key string) ([]string, error) {
	value := yamlfile.Value(mapping, key)
	if value == mapping {
		return nil, nil
	}
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode && len(value.Content) > 0 {
		items = value.Content
	}
	var found []string
	for _, item := range items {
		if item.Kind == yaml.MappingNode {
			return nil, yamlfile.Errorf(item, "%s must be text; put it in quotes if it holds a colon or braces", key)
		}
		if yamlfile.IsNull(item) || strings.TrimSpace(item.Value) == "" {
			return nil, yamlfile.Errorf(item, "%s is empty; give it text, or leave the key out", key)
		}
		for line := range strings.Lines(item.Value) {
			line = strings.TrimSpace(line)
			if line != "" {
				found = append(found, line)
			}
		}
	}
	return found, nil
}
