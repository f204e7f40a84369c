package vary

import (
	"slices"
	"strings"
)

// Set is the circumstances in which a case departs from the plain one.
type Set []Value

// Names lists their names.
func (s Set) Names() (names []string) {
	for _, value := range s {
		names = append(names, value.Name)
	}
	return names
}

func (s Set) String() string {
	var titles []string
	for _, value := range s {
		titles = append(titles, value.Title)
	}
	return strings.Join(titles, ", ")
}

// Without returns those that are not among the others.
func (s Set) Without(others ...Value) Set {
	return slices.DeleteFunc(slices.Clone(s), func(value Value) bool { return slices.Contains(others, value) })
}

// Departures lists every value of the axes but the plain ones.
func Departures(axes []Axis) (all Set) {
	for _, axis := range axes {
		all = append(all, axis[1:]...)
	}
	return all
}

// Plan chooses the cases of a check. The zero Plan is the gate's: a few dense cases that have every value once.
type Plan struct {
	// Pairs has every two values meet in some case.
	Pairs bool
	// Only names the values of a single case.
	Only []string
	// A check that runs on several storages shares its dense cases among them. This run is number Share of Shares.
	Share, Shares int
}

// Sets lists the cases that follow the plain one.
func (p Plan) Sets(axes []Axis) (sets []Set) {
	switch {
	case len(p.Only) > 0:
		named := slices.DeleteFunc(Departures(axes), func(value Value) bool { return !slices.Contains(p.Only, value.Name) })
		// Two values of one axis cannot meet, so each then gets a case.
		if slices.ContainsFunc(axes, func(axis Axis) bool { return len(named)-len(named.Without(axis...)) > 1 }) {
			return slices.Collect(slices.Chunk(named, 1))
		}
		return slices.Collect(slices.Chunk(named, len(p.Only)))
	case p.Pairs:
		return pairwise(axes)
	}
	for i, set := range dense(axes) {
		if i%max(p.Shares, 1) == p.Share || slices.ContainsFunc(set, func(value Value) bool { return value.stored }) {
			sets = append(sets, set)
		}
	}
	return sets
}

// dense deals the values out in turn, so that two of one axis never meet.
func dense(axes []Axis) []Set {
	var mixed Set
	var apart []Set
	hands := 0
	for _, axis := range axes {
		before := len(mixed)
		for _, value := range axis[1:] {
			if value.alone {
				apart = append(apart, Set{value})
			} else {
				mixed = append(mixed, value)
			}
		}
		hands = max(hands, len(mixed)-before, min(len(mixed), 2))
	}
	sets := make([]Set, hands)
	for i, value := range mixed {
		sets[i%hands] = append(sets[i%hands], value)
	}
	return append(sets, apart...)
}

// pairwise keeps taking the combination that has the most pairs which have not met yet. It starts with the plain one.
func pairwise(axes []Axis) (sets []Set) {
	all := []Set{nil}
	for _, axis := range axes {
		var longer []Set
		for _, set := range all {
			for _, value := range axis {
				longer = append(longer, append(slices.Clone(set), value))
			}
		}
		all = longer
	}
	met := map[[2]Value]bool{}
	unmet := func(set Set) (pairs [][2]Value) {
		for i, first := range set {
			for _, second := range set[i:] {
				if pair := [2]Value{first, second}; !met[pair] {
					pairs = append(pairs, pair)
				}
			}
		}
		return pairs
	}
	plain := all[0]
	for next := plain; len(unmet(next)) > 0; {
		for _, pair := range unmet(next) {
			met[pair] = true
		}
		if set := next.Without(plain...); len(set) > 0 {
			sets = append(sets, set)
		}
		next = slices.MaxFunc(all, func(a, b Set) int { return len(unmet(a)) - len(unmet(b)) })
	}
	return sets
}
