package suites

// fixed says what holds once a finding's required checks pass. Reports show it in place of the title, which names the defect.
var fixed = map[string]string{
	"1.1": "The gate extension's tools answer with an error when tht fails",
	"2.1": "The workflow bar names the right phases",
	"2.2": "advance:true closes only a phase that may close by itself",
	"3.1": "A client with a stale Last-Event-ID gets every event after a restart",
	"3.2": "Events of finished sessions are evicted",
	"4.1": "A rejected configure leaves no Pi or runtime behind",
	"4.2": "A tht call that hangs is ended by a timeout",
	"4.3": "A missing workspace is refused",
	"4.4": "A finished session does not resume, even while its runtime lingers",
	"4.5": "Unreadable output from ollama ensure counts as a failure",
	"4.6": "A stale answer to a dialog is not sent to Pi as the current one",
	"5.1": "A crash during phase reopen loses no artifacts",
	"5.2": "A schema-linking review is written whole or not at all",
	"5.3": "Bash cannot write to protected state",
	"6.1": "The docs no longer describe the storage that is gone",
	"6.2": "ruff reports no errors in the harness's tests",
	"6.3": "The replay server matches the backend",
	"6.4": "A failure to mark a session failed is logged",
}
