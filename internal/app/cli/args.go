package cli

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// tilde matches an argument, or the value of a --flag=value, that starts with the home folder.
var tilde = regexp.MustCompile(`^(--[\w-]+=)?~(/|$)`)

// expandHome replaces the ~ that a shell leaves alone after "=" and in quotes. Only a path can start with one.
func expandHome(args []string) ([]string, error) {
	args = slices.Clone(args)
	for i, arg := range args {
		if tilde.MatchString(arg) {
			home, err := os.UserHomeDir()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", arg, err)
			}
			args[i] = strings.Replace(arg, "~", home, 1)
		}
	}
	return args, nil
}

// peek finds a flag in arguments that may not parse.
func peek(args []string, name string) (value string, given bool) {
	for i, arg := range args {
		if arg == "--"+name {
			value, given = "", true
			if i+1 < len(args) {
				value = args[i+1]
			}
		} else if rest, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			on, err := strconv.ParseBool(rest)
			value, given = rest, name == "out" || err != nil || on
		}
	}
	return value, given
}

// withoutFlag drops a flag and its value from arguments that may not parse.
func withoutFlag(args []string, name string) (rest []string) {
	for i, arg := range args {
		if arg != "--"+name && (i == 0 || args[i-1] != "--"+name) {
			rest = append(rest, arg)
		}
	}
	return rest
}
