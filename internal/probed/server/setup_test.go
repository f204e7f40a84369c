//go:build linux

package server

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnImagesUserNeedsNoAccountIfItIsANumber(t *testing.T) {
	g := NewWithT(t)
	for spec, want := range map[string][]uint32{"root": {0, 0}, "54321": {54321, 0}, "54321:54322": {54321, 54322}, "54321:root": {54321, 0}} {
		credential, _, err := lookupUser(spec)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect([]uint32{credential.Uid, credential.Gid}).To(Equal(want), spec)
	}
	for _, spec := range []string{"no-such-user", "root:no-such-group"} {
		g.Expect(lookupUser(spec)).Error().To(MatchError(ContainSubstring("there is no user")))
	}
}
