package thoth

import (
	"fmt"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/thothcheck/thothcheck/helpers/history"
)

func replyMatcher(promise string, holds func(Reply) bool) types.GomegaMatcher {
	return history.Uphold(history.Invariant[Reply]{Promise: promise, Violation: func(reply Reply) string {
		if holds(reply) {
			return ""
		}
		return reply.String()
	}})
}

// BeServed matches a Reply that is a success, as the profile defines it.
func BeServed() types.GomegaMatcher {
	return replyMatcher("the answer is a success", func(reply Reply) bool { return reply.OK })
}

// BeRefused matches a Reply in which the backend answered a request, and not with success. A crash is no refusal.
func BeRefused() types.GomegaMatcher {
	return replyMatcher("the backend answers, and not with success", func(reply Reply) bool { return !reply.OK && !reply.Crashed() })
}

// HaveStatus matches a Reply with that HTTP status.
func HaveStatus(status int) types.GomegaMatcher {
	return replyMatcher(fmt.Sprint("the answer has status ", status), func(reply Reply) bool { return reply.Status == status })
}

// Mention matches a Reply whose body holds the text.
func Mention(text string) types.GomegaMatcher {
	return replyMatcher("the answer mentions "+text, func(reply Reply) bool { return strings.Contains(reply.Body, text) })
}

// Crashed reports whether the backend exited in place of answering.
func (r Reply) Crashed() bool { return r.crashed }
