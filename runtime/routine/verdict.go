package routine

import "cmp"

// Verdict is embedded in each row that a routine gets. By default the row is kept.
type Verdict struct {
	reason  string
	skipped bool
}

// Skip leaves the row out of the target.
func (v *Verdict) Skip() { v.skipped = true }

// Reject sends the row to the error stack, even if it is skipped too. That fails
// the request or, under on_error: hold, holds back the row's whole group. Of
// several reasons, the first stands.
func (v *Verdict) Reject(reason string) { v.reason = cmp.Or(v.reason, reason, "rejected") }

// Skipped reports whether Skip was called.
func (v *Verdict) Skipped() bool { return v.skipped }

// Rejected returns the reason given to Reject, if it was called.
func (v *Verdict) Rejected() (reason string, rejected bool) { return v.reason, v.reason != "" }
