package checks_test

import (
	"testing"

	"github.com/thothcheck/thothcheck"

	"example.com/acme/acmecheck/checks"
)

func TestAcme(t *testing.T) { thothcheck.Test(t, checks.Acme()) }
