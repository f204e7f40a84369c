package source

import "context"

// PreCommit is the earlier form of RunHook.
//
// Deprecated: use RunHook, which also tells whether the command called ruff.
func (p *Project) PreCommit(ctx context.Context) (accepted bool, output string) {
	run := p.RunHook(ctx)
	return run.Accepted, run.Output
}
