package suites

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// auditedSequence is F2 to F7.
var auditedSequence = []string{"memoria", "riscrittura", "schema_linking", "sintesi", "cte", "sql_finale"}

// auditedLabels are the labels that the audit found, and that name no phase.
var auditedLabels = []string{"exploration", "sql plan", "sql generation", "validation", "review"}

// slowAnswer is longer than a page is likely to wait before it draws without its phases.
const slowAnswer = 4 * time.Second

var phaseLabels = Define(About{
	ID: "2.1", Severity: High, Title: "The workflow bar names the wrong phases",
	Harm:   "From F2 on, the page labels each phase with another phase's name, or an invented one, so the reviewer approves work under a false heading.",
	Where:  "frontend/src/shell/WorkflowBar.tsx",
	Method: "Chromium opens the page on sessions at F1, F3 and F6 and on a live one that gets a dialog, and each of the eight labels is compared with the name that tht gives that phase. If the backend serves the phases, its answer is compared too, and the page is loaded again with that route failing, and with it slow.",
	Blind:  "Labels in languages or views that the profile's selector does not reach. Which wording means which phase is the profile's say: a label that it does not list, on a bar that is otherwise right, is inconclusive.",
	Fix:    "Correct the page's static maps. Better, serve tht's phases from the backend and keep the corrected maps as the fallback.",
}, Needs{toReachAPhase, toAnswer, op.ReviewerSelect, op.PhaseMeta, op.WorkflowMeta, Key("page"), Key("workflow.file")},

	Required("labels-name-the-phases", "every label names the phase that tht puts there",
		func(ctx context.Context, app *thoth.App) {
			names := phaseNames(ctx, app)
			Then("F2 to F7 are the audit's sequence", func() {
				Expect(names[1:7]).To(Equal(auditedSequence), Observed("tht names them %q", names[1:7]))
			})
			page := app.NewPage(ctx)
			if !expectLabels(app, names, readLabels(ctx, app, page, thoth.FirstPhase)) {
				return
			}
			// The current phase, and those that are done, may be drawn from another list.
			for _, phase := range []thoth.Phase{memory + 1, cte} {
				Row("a session at "+phase.String(), func() { expectLabels(app, names, readLabels(ctx, app, page, phase)) })
			}
			Row("a page that is open when a dialog arrives", func() { expectLabels(app, names, labelsAtADialog(ctx, app, page)) })
		}).InBrowser().TriedByDoctor(Trial{Name: "page", After: []string{"create_session", "phase_meta"}}),

	Required("route-agrees-with-tht", "the backend's list of phases, if it has one, is tht's",
		func(ctx context.Context, app *thoth.App) {
			phaseNames(ctx, app)
			allowed, served := []string{noPhases, phaseList(app.Op(op.PhaseMeta).Do(ctx))}, servedPhases(ctx, app)
			Then("the backend serves no phases but tht's", func() {
				Expect(served).To(BeElementOf(allowed), Observed("the route lists %s", served))
			})
		}).Using(profile.WorkflowMeta).InBrowser().TriedByDoctor(Trial{Name: "workflow_meta", After: []string{"page"}}),

	Required("labels-survive-route-failure", "the labels stay right when that route fails",
		func(ctx context.Context, app *thoth.App) {
			names, page := phaseNames(ctx, app), app.NewPage(ctx)
			When("the route that lists the phases fails", func() {
				servedPhases(ctx, app)
				page.Block(ctx, app.Op(op.WorkflowMeta).Request(ctx).URL.Path)
			})
			expectLabels(app, names, readLabels(ctx, app, page, thoth.FirstPhase))
			Prove(phaseSource(ctx, page) == "", app.Op(op.WorkflowMeta).Key(), "the page still got its phases, from %s", phaseSource(ctx, page))
			Row("that route is slow", func() {
				page := app.NewPage(ctx)
				defer time.AfterFunc(slowAnswer, page.Hold(ctx, app.Op(op.WorkflowMeta).Request(ctx).URL.Path)).Stop()
				expectLabels(app, names, readLabels(ctx, app, page, thoth.FirstPhase))
			})
		}).Using(profile.WorkflowMeta).InBrowser(),

	Hardening("renamed-phase-shows", "a phase renamed in workflow.yaml shows on the page",
		func(ctx context.Context, app *thoth.App) {
			const index = 4
			old, renamed := phaseNames(ctx, app)[index], thoth.Marker("fase")
			Given("workflow.yaml gives F5 a new name, and tht reports it", func() {
				editWorkflow(ctx, app, regexp.MustCompile(`\b`+regexp.QuoteMeta(old)+`\b`), renamed)
				Prove(phaseNames(ctx, app)[index] == renamed, "workflow.file", "tht does not take its phases from this file")
			})
			labels := readLabels(ctx, app, app.NewPage(ctx), thoth.FirstPhase)
			Then("the page shows the new name", func() {
				Expect(words(labels[index])).To(ContainSubstring(renamed), Observed("F5 is still labelled %q", labels[index]))
			})
		}).InBrowser(),
)

func phaseNames(ctx context.Context, app *thoth.App) (names []string) {
	Given("tht lists the eight phases", func() {
		reply := app.Op(op.PhaseMeta).Do(ctx)
		names = reply.List("names")
		if len(names) != int(thoth.LastPhase) || len(reply.List("ids")) != len(names) || !slices.ContainsFunc(names, isAuditedName) {
			reply.Blame(fmt.Sprintf("ids and names should be the eight phases, and read as %s", phaseList(reply)))
		}
	})
	return names
}

func isAuditedName(name string) bool { return slices.Contains(auditedSequence, name) }

func phaseList(reply thoth.Reply) string {
	var ids []thoth.Phase
	for _, id := range reply.List("ids") {
		ids = append(ids, thoth.ParsePhase(id))
	}
	return fmt.Sprint(ids, " as ", reply.List("names"))
}

const noPhases = "no phases"

// servedPhases asks the backend for the phases. The route is optional, but a missing one counts as
// absent only if the page does not get them from another.
func servedPhases(ctx context.Context, app *thoth.App) string {
	reply := app.Op(op.WorkflowMeta).Try(ctx)
	if !reply.Unrouted() && !strings.HasPrefix(strings.TrimSpace(reply.Body), "<") {
		if len(reply.Must().List("ids")) == 0 || len(reply.List("names")) == 0 {
			reply.Blame("ids or names reads as an empty list")
		}
		return phaseList(reply)
	}
	page := app.NewPage(ctx)
	readLabels(ctx, app, page, thoth.FirstPhase)
	if source := phaseSource(ctx, page); source != "" {
		reply.Blame("the page gets its phases from " + source + ", and the profile's route gives none")
	}
	app.Trail.Note("the backend has no route that lists the phases, and the page asks for none")
	return noPhases
}

// phaseSource is the path of the page's call whose answer lists the phases, if there is one.
func phaseSource(ctx context.Context, page *thoth.Page) string {
	for _, call := range page.Calls(ctx) {
		missing := func(name string) bool { return !strings.Contains(call.Body, name) }
		if address, err := url.Parse(call.URL); err == nil && !slices.ContainsFunc(auditedSequence, missing) {
			return address.Path
		}
	}
	return ""
}

func readLabels(ctx context.Context, app *thoth.App, page *thoth.Page, at thoth.Phase) (labels []string) {
	session := app.NewSession(ctx)
	if at > thoth.FirstPhase {
		session.Reach(ctx, at)
	}
	When("a browser shows the workflow bar", func() {
		page.OpenSession(ctx, session)
		labels = page.Labels(ctx)
		page.Photograph(ctx, "The workflow bar at "+at.String())
	})
	return labels
}

// labelsAtADialog reads the bar of a live session, which the page may have drawn again for an event.
func labelsAtADialog(ctx context.Context, app *thoth.App, page *thoth.Page) (labels []string) {
	home := app.Op(op.ReviewerSelect).HomePhase()
	session := app.AgentAt(ctx, home)
	When("a browser shows a running session, and its agent asks the reviewer", func() {
		page.OpenSession(ctx, session)
		app.Quiet(ctx, timed(func() { session.Op(op.ReviewerSelect).In(home).OpenDialog(ctx) }))
		labels = page.Labels(ctx)
		page.Photograph(ctx, "The workflow bar while a dialog waits")
	})
	return labels
}

// expectLabels reports whether every label is right.
func expectLabels(app *thoth.App, names, labels []string) bool {
	wording, right := app.Profile.Page.Wording, 0
	// A label that the profile does not know may be a fair synonym, unless the bar is wrong in a way that can be read.
	plainlyWrong := false
	for i, label := range labels {
		meant := phasesMeant(label, names, wording)
		plainlyWrong = plainlyWrong || !slices.Contains(meant, names[i]) && (len(meant) > 0 || slices.Contains(auditedLabels, words(label)))
	}
	for i, label := range labels {
		Row(thoth.Phase(i+1).String(), func() {
			meant := phasesMeant(label, names, wording)
			Prove(words(label) != "", "page.labels", "the element holds no words, only %q", label)
			Prove(len(meant) > 0 || plainlyWrong && len(wording[names[i]]) > 0, "page.wording",
				"the profile does not say whether the label %q may stand for %s", label, names[i])
			Then("each label names its own phase", func() {
				Expect(meant).To(ContainElement(names[i]), Observed("%s is labelled %q", names[i], label))
			})
			right++
		})
	}
	return right == len(labels)
}

// editWorkflow rewrites the stack's workflow.yaml, and restarts the backend in case it keeps a copy.
func editWorkflow(ctx context.Context, app *thoth.App, find *regexp.Regexp, replace string) {
	file := app.Path("workflow.file", app.Profile.Workflow.File, nil)
	app.WriteFile(ctx, "workflow.file", file, find.ReplaceAllString(app.ReadFile(ctx, "workflow.file", file), replace))
	app.RestartBackend(ctx)
}
