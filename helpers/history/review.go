package history

import (
	"regexp"
	"strings"
)

// Review is an attempt to record a review of several decisions.
type Review struct {
	// Size is how many decisions the review has, and Recorded how many the ledger has gained.
	Size, Recorded int
	// Fault says what went wrong under it, as in "`tht decision add` failed".
	Fault string
	// Retried is set if the review was then tried again with no fault, and so must be there.
	Retried bool
}

// AllOrNothing is finding 5.2's too.
var AllOrNothing = Rule{"acknowledgement/review-whole", "a review is recorded whole, or not at all", each(func(_ Log, r Review) []Case {
	return brokenIf(r.Recorded != 0 && r.Recorded < r.Size,
		"it holds %d after %s, and the review has %d decisions", r.Recorded, r.Fault, r.Size)
})}

// RecordedOnce is finding 5.2's too. It is exercised by a review, and by each dialog that had an answer.
var RecordedOnce = Rule{"acknowledgement/review-once", "a review, and each answer in it, is acted on once", both(
	func(log Log) (cases []Case) {
		for _, agent := range log.Agents() {
			for _, answers := range agent.Answers {
				if answers > 0 {
					cases = append(cases, brokenIf(answers > 1, "%d answers to one dialog of session %s reached Pi", answers, agent.Session)...)
				}
			}
		}
		return cases
	},
	each(func(_ Log, r Review) []Case {
		return brokenIf(r.Recorded > r.Size || r.Retried && r.Recorded == 0,
			"it leaves %d after %s, and the review has %d decisions", r.Recorded, r.Fault, r.Size)
	}))}

// Refusal is what a review added to the ledger when the reviewer turned it down, and what an approval adds.
type Refusal struct {
	Tool              string
	Refused, Approved []string
}

// idOrTime matches a long word with a digit. A short number may be what tells two entries apart.
var idOrTime = regexp.MustCompile(`[\w.:+-]*(\d[\w.:+-]{4}|[\w.:+-]{4}\d)[\w.:+-]*`)

// RefusalCounts is exercised by a refusal of a review whose approval records a decision.
var RefusalCounts = Rule{"acknowledgement/review-refused", "a review that is turned down is not recorded as approved",
	each(func(_ Log, r Refusal) []Case {
		gist := func(entries []string) string { return idOrTime.ReplaceAllString(strings.Join(entries, "\n"), "_") }
		if len(r.Approved) == 0 {
			return nil
		}
		return brokenIf(gist(r.Refused) == gist(r.Approved),
			"%s was turned down, and recorded what its approval does: %.200s", r.Tool, gist(r.Refused))
	})}
