//go:build e2e

package stack_test

import (
	"os"

	"github.com/thothcheck/thothcheck/internal/platform/engine"
)

func driver() string {
	if name := os.Getenv("THOTHCHECK_DRIVER"); name != "" && name != "auto" {
		return name
	}
	if _, err := engine.Connect(); err != nil {
		return "local"
	}
	return "docker"
}
