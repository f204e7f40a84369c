// Package fuzzseed gives a fuzz test the same random inputs in every plain run of go test.
package fuzzseed

import (
	"math/rand/v2"
	"strings"
)

const (
	count     = 300
	maxPieces = 24
)

// Texts returns texts made of the pieces, in random orders.
func Texts(pieces ...string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, count)
	for i := range texts {
		var text strings.Builder
		for range random.IntN(maxPieces) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts[i] = text.String()
	}
	return texts
}
