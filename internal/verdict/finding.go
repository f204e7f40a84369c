package verdict

import (
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/catalog"
)

// Finding is a finding of the catalog as one run found it. Judge sets Status and Deciding.
type Finding struct {
	ID       string           `json:"id"`
	Severity catalog.Severity `json:"severity"`
	// Status comes from the deciding checks. Where there are none it comes from the selected required
	// checks, and failing those, from all the selected ones.
	Status   Status  `json:"status"`
	Deciding bool    `json:"deciding"`
	Title    string  `json:"title"`
	Fixed    string  `json:"fixed,omitempty"`
	Harm     string  `json:"harm,omitempty"`
	Where    string  `json:"where,omitempty"`
	Fix      string  `json:"fix,omitempty"`
	Checks   []Check `json:"checks"`
	// Proof is set on a finding that was to be proved.
	Proof *Proof `json:"proof,omitempty"`
}

// Check is a check and its runs. Judge sets Status, Message, NotWaived, Deciding, Rejects, Flaky and Passed.
type Check struct {
	ID     string       `json:"id"`
	Tier   catalog.Tier `json:"tier"`
	Status Status       `json:"status"`
	// Message gives expected and observed for a fail, and the reason for any other status but pass.
	Message string `json:"message"`
	// NotWaived says why a waiver that names the check does not apply.
	NotWaived string `json:"not_waived,omitempty"`
	Title     string `json:"title"`
	// Stored marks a check that runs on each selected storage.
	Stored   bool `json:"stored,omitempty"`
	Deciding bool `json:"deciding"`
	// Rejects marks a check that makes the verdict reject.
	Rejects bool `json:"rejects,omitempty"`
	// Flaky marks a check that both passed and failed on one storage.
	Flaky bool `json:"flaky,omitempty"`
	// Selected marks a check that the command line asked for, in this shard or another.
	Selected bool `json:"selected"`
	// Planned is how many runs the check is to have in this shard, and Passed how many of them passed.
	Planned int `json:"planned"`
	Passed  int `json:"passed"`
	// Circumstances names those that bear on it.
	Circumstances []string `json:"circumstances,omitempty"`
	// Runs keep the status that they were given, whatever a waiver makes of it.
	Runs []Result `json:"runs,omitempty"`
	// Without holds its runs on the tree that lacks the finding's fix.
	Without []Result `json:"without,omitempty"`
	// Shown is the index of the run behind Status and Message.
	Shown int `json:"shown,omitempty"`
}

// Worst returns the run behind the check's status, or the zero Result when there is none.
func (c Check) Worst() Result {
	if c.Shown < 0 || c.Shown >= len(c.Runs) {
		return Result{}
	}
	return c.Runs[c.Shown]
}

// Storages lists those on which a run had one of the statuses, or with none those of all its runs.
func (c Check) Storages(statuses ...Status) (storages []string) {
	for _, run := range c.Runs {
		if (statuses == nil || slices.Contains(statuses, run.Status)) && !slices.Contains(storages, run.Storage) {
			storages = append(storages, run.Storage)
		}
	}
	return storages
}

// Required lists the finding's required checks.
func (f Finding) Required() []Check {
	return slices.DeleteFunc(slices.Clone(f.Checks), func(c Check) bool { return c.Tier != catalog.Required })
}

// precedence lists the statuses, each overriding those before it. NotRun is here for work that was
// planned and not done, which must not read as a pass.
var precedence = []Status{Skipped, Pass, Waived, NotRun, Inconclusive, Fail}

// Known says whether s is one of the six statuses.
func (s Status) Known() bool {
	return slices.Contains(precedence, s)
}

func (s Status) overrides(other Status) bool {
	return slices.Index(precedence, s) > slices.Index(precedence, other)
}

func (r Result) message() string {
	if r.Status == Fail {
		return "expected: " + r.Expected + "\nobserved: " + r.Observed
	}
	return r.Reason
}

// fold sets what follows from the check's runs and the live waivers.
func (c *Check) fold(waivers []Waiver) {
	c.Status, c.Message, c.NotWaived, c.Shown, c.Passed = "", "", "", 0, 0
	for i, run := range c.Runs {
		status, message, objection := afterWaivers(run, waivers)
		if !run.Status.Known() || run.Status == Waived {
			status, message = Inconclusive, "the run gave no usable status"
		}
		if status.overrides(c.Status) {
			c.Status, c.Message, c.NotWaived, c.Shown = status, message, objection, i
		}
		if run.Status == Pass {
			c.Passed++
		}
	}
	c.Flaky = slices.ContainsFunc(c.Storages(Fail), func(storage string) bool { return slices.Contains(c.Storages(Pass), storage) })

	switch {
	case len(c.Runs) < c.Planned && NotRun.overrides(c.Status):
		c.Status, c.Message = NotRun, "the run ended before this check was finished"
	case len(c.Runs) == 0 && c.Selected:
		c.Status, c.Message = NotRun, "in another shard"
	case len(c.Runs) == 0:
		c.Status, c.Message = NotRun, "not selected"
	case c.Status == Pass:
		c.Message = ""
	}
}

// inShard says whether the check is this run's to judge.
func (c Check) inShard() bool {
	return c.Planned > 0 || len(c.Runs) > 0
}

func (f *Finding) fold() {
	f.Deciding = slices.ContainsFunc(f.Checks, func(c Check) bool { return c.Deciding })
	hasRequired := slices.ContainsFunc(f.Checks, func(c Check) bool { return c.Selected && c.Tier == catalog.Required })
	f.Status = ""
	for _, check := range f.Checks {
		counts := check.Deciding || !f.Deciding && (!hasRequired || check.Tier == catalog.Required)
		if counts && check.inShard() && check.Status.overrides(f.Status) {
			f.Status = check.Status
		}
	}
	if f.Status == "" {
		f.Status = NotRun
	}
	if f.Proof != nil {
		f.Proof = f.prove()
	}
}

// names says whether id is that check's, or its finding's.
func names(id, check string) bool {
	return id == check || strings.HasPrefix(check, id+"/")
}
