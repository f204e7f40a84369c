package cli

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = word
	return nil
}

// choiceFlag adds a flag whose default is the first allowed word.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, allowed ...string) {
	*value = allowed[0]
	cmd.Flags().Var(choice{value, allowed}, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

// seedFlag adds --seed, whose default is drawn anew for each run.
func seedFlag(cmd *cobra.Command, seed *int64, usage string) {
	cmd.Flags().Int64Var(seed, "seed", 0, usage+" (default random)")
	*seed = 1 + rand.Int64N(999_999)
}

// noEmptyFlags refuses a flag with an empty value. It comes from an unset shell variable, and taking
// it as "not given" would judge another target, or drop a comparison, without a word.
func noEmptyFlags(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"target", "out", "waivers", "against", "shard", "baseline", "before"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

// completeIDs offers the ids of findings, and those of a finding's checks once its own has been typed.
func (a *App) completeIDs(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var offers []cobra.Completion
	offer := func(id, title string) {
		if strings.HasPrefix(id, typed) && !slices.Contains(args, id) {
			offers = append(offers, cobra.CompletionWithDesc(id, title))
		}
	}
	for _, finding := range a.Findings {
		offer(finding.ID, finding.Title)
		for _, check := range finding.Checks {
			if strings.HasPrefix(typed, finding.ID) {
				offer(check.ID, check.Title)
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

func completeTarget(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if typed != "" && (strings.HasPrefix(referenceName, typed) || strings.HasPrefix(typed, referenceName+":")) {
		return []cobra.Completion{referenceName, referenceName + ":audited"}, cobra.ShellCompDirectiveDefault
	}
	return []cobra.Completion{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}
