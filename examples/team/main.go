// Command acmecheck is thothcheck with one team's own checks beside the audit's.
package main

import (
	"github.com/thothcheck/thothcheck"
	"github.com/thothcheck/thothcheck/suites"

	"example.com/acme/acmecheck/checks"
)

func main() { thothcheck.Main(suites.Audit(), checks.Acme()) }
