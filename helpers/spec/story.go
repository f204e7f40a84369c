package spec

import (
	"context"
	"fmt"
	"slices"

	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
	"github.com/thothcheck/thothcheck/internal/verdict"
)

// Under names the axes that bear on a check whose body is a Story.
func (c Check) Under(axes ...vary.Axis) Check {
	c.axes, c.entry.Circumstances = axes, vary.Departures(axes).Names()
	return c
}

// Story is the body of a check that is told plainly, and if that holds, again under each set of circumstances. A failure
// is cut down to the fewest circumstances that show it.
func Story(tell func(context.Context, *vary.Scene)) func(context.Context, *thoth.App) {
	return func(ctx context.Context, _ *thoth.App) {
		s := story{execution: current, told: map[string]telling{}, tell: func(scene *vary.Scene) { tell(ctx, scene) }}
		sets := s.plan.Sets(s.axes)
		if len(s.plan.Only) == 0 || len(sets) == 0 {
			s.play(nil)
			if s.failedAt.FileName != "" {
				return
			}
		}
		for _, set := range sets {
			s.judge(set)
		}
	}
}

type story struct {
	*execution
	tell func(*vary.Scene)
	last *vary.Scene
	told map[string]telling
}

func (s *story) play(set vary.Set) {
	if s.last != nil && !s.offline {
		s.last.Strike(s.ctx)
	}
	s.last = vary.NewScene(s.app, s.axes, set)
	listed := len(s.list)
	s.tell(s.last)
	if unheeded := s.last.Unheeded(); len(unheeded) > 0 && len(s.list) == listed {
		panic(bug{fmt.Errorf("the story takes no notice of %q", unheeded.Names())})
	}
}

// telling is how the story went under one set.
type telling struct {
	set    vary.Set
	status verdict.Status
	rows   []outcome
}

// try tells the story as a row, and leaves it to the caller whether that counts.
func (s *story) try(set vary.Set) telling {
	if told, known := s.told[set.String()]; known {
		return told
	}
	listed := len(s.list)
	s.row(set.String(), func() { s.play(set) })
	told := telling{set, verdict.Pass, slices.Clone(s.list[listed:])}
	s.list = s.list[:listed]
	for _, status := range []verdict.Status{verdict.Skipped, verdict.NotRun, verdict.Inconclusive, verdict.Fail} {
		// An inner row that does not apply leaves the rest judged.
		decides := func(row outcome) bool {
			return row.status == status && (status != verdict.Skipped || row.row == s.rowName(set.String()))
		}
		if slices.ContainsFunc(told.rows, decides) {
			told.status = status
		}
	}
	s.told[set.String()] = told
	return told
}

// judge finds the fewest of the set that fail, or that do not apply. Those that do apply are then judged without them.
func (s *story) judge(set vary.Set) {
	told := s.try(set)
	for _, value := range set {
		if len(told.set) == 1 || told.status != verdict.Fail && told.status != verdict.Skipped {
			break
		}
		if fewer := s.try(told.set.Without(value)); fewer.status == told.status || fewer.status == verdict.Fail {
			told = fewer
		}
	}
	scene := verdict.Scene{Under: told.set.Names(), Status: told.status}
	if !slices.ContainsFunc(s.scenes, func(other verdict.Scene) bool { return slices.Equal(other.Under, scene.Under) }) {
		s.list, s.scenes = append(s.list, told.rows...), append(s.scenes, scene)
	}
	if rest := set.Without(told.set...); len(rest) > 0 {
		s.judge(rest)
	}
}
