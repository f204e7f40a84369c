//go:build !e2e

package stack_test

func driver() string { return "local" }
