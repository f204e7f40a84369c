// Command thothcheck checks a build of ThothII against the findings of its audit.
package main

import (
	"github.com/thothcheck/thothcheck"
	"github.com/thothcheck/thothcheck/suites"
)

func main() { thothcheck.Main(suites.Audit()) }
