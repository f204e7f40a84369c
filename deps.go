//go:build deps

// Package thothcheck pins modules until the packages that use them exist.
package thothcheck

import (
	_ "github.com/agnivade/levenshtein"
	_ "github.com/chromedp/chromedp"
	_ "github.com/invopop/jsonschema"
	_ "github.com/jackc/pgx/v5"
	_ "github.com/onsi/ginkgo/v2"
	_ "github.com/onsi/ginkgo/v2/ginkgo/run"
	_ "github.com/onsi/gomega"
	_ "github.com/r3labs/sse/v2"
	_ "github.com/santhosh-tekuri/jsonschema/v6"
	_ "github.com/spf13/cobra"
	_ "github.com/testcontainers/testcontainers-go"
	_ "github.com/theory/jsonpath"
	_ "go.yaml.in/yaml/v3"
	_ "golang.org/x/sys/unix"
	_ "golang.org/x/term"
	_ "golang.org/x/text/encoding/unicode"
	_ "golang.org/x/sync/errgroup"
)
