package thoth

import (
	"context"
	"regexp"

	"github.com/thothcheck/thothcheck/internal/binding"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

var advancing = regexp.MustCompile(`(?i)advanc|clos|auto`)

func (a *App) workflow(ctx context.Context) any {
	const key = "workflow.file"
	return bound(binding.Parse(a.ReadFile(ctx, key, a.Path(key, a.Profile.Workflow.File, nil)), "yaml"))(key)
}

// Allowlist reads, from the stack's workflow.yaml, the phases that the gate extension may close.
func (a *App) Allowlist(ctx context.Context) []Phase {
	const key = "workflow.allowlist"
	Prove(a.Profile.Workflow.Allowlist != "", key, "the profile does not set %s", key)
	// A path that selects nothing is an empty allowlist.
	value, _ := jsonread.Read(a.Profile.Workflow.Allowlist, a.workflow(ctx))
	items, isList := value.([]any)
	Prove(isList || value == nil, key, "it selects %s, which is not a list", jsonread.JSON(value))
	var phases []Phase
	for _, item := range items {
		phase := ParsePhase(jsonread.Text(item))
		Prove(phase >= FirstPhase && phase <= LastPhase, key, "it selects %s, which is not a phase's id", jsonread.JSON(item))
		phases = append(phases, phase)
	}
	return phases
}

// WorkflowSpeaksOfAdvancing reports whether any key or value in workflow.yaml could be an allowlist.
func (a *App) WorkflowSpeaksOfAdvancing(ctx context.Context) bool {
	return advancing.MatchString(jsonread.JSON(a.workflow(ctx)))
}
