package cli

import (
	"cmp"
	"fmt"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/penstock-sql/penstock/runtime/load"
)

// progress shows requests while they run: as bars on a terminal, and as plain
// lines elsewhere. Each request's outcome is printed once.
type progress struct {
	session *Session

	mutex sync.Mutex
	// bars is nil without a terminal.
	bars    *bars
	tenths  map[string]int
	printed map[string]bool
}

func (s *Session) newProgress() *progress {
	p := &progress{session: s, tenths: map[string]int{}, printed: map[string]bool{}}
	if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb" {
		p.bars = &bars{}
	}
	return p
}

func (p *progress) observe(report load.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case p.bars != nil:
		p.bars.show(report)
	case report.Finished != nil:
		p.printOutcome(report.Finished)
	case report.Notice != "":
		p.session.Warnf("%s", notice(report))
	case report.Total > 1 && 10*report.Done/report.Total > p.tenths[report.Load]:
		p.tenths[report.Load] = 10 * report.Done / report.Total
		p.session.Warnf("%s: %d of %d packages", report.Load, report.Done, report.Total)
	}
}

// announce prints a milestone at once. Under --json it goes to standard error.
func (p *progress) announce(line string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bars != nil {
		p.bars.clear()
		p.bars = &bars{}
	}
	if p.session.Printf("%s", line); p.session.JSON {
		p.session.Warnf("%s", line)
	}
}

func notice(report load.Progress) string {
	return cmp.Or(report.Load, "penstock") + ": " + report.Notice
}

// finish clears the bars, and prints the outcomes that they stood for.
func (p *progress) finish(requests []load.Request) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bars != nil {
		p.bars.clear()
		p.bars = nil
	}
	for i := range requests {
		p.printOutcome(&requests[i])
	}
}

func (p *progress) printOutcome(request *load.Request) {
	if p.printed[request.Name] {
		return
	}
	p.printed[request.Name] = true
	if request.State != load.Done {
		p.session.Warnf("%s: %s: %s", request.Name, request.State, request.Error)
		return
	}
	if request.Trial != nil {
		p.session.printTrial(request.Trial)
		return
	}
	written := "no rows changed"
	if request.Inserted+request.Updated+request.Deleted > 0 {
		written = fmt.Sprintf("%s inserted, %s updated, %s deleted", number(request.Inserted), number(request.Updated), number(request.Deleted))
	}
	p.session.Printf("%s: %s, %s (%s, %s, %s)", request.Name, request.Kind, written,
		request.Mode, Count(len(request.Packages), "package"), elapsed(request.StartedAt, request.FinishedAt))
	if request.Reason != "" {
		p.session.Printf("  in full: %s", request.Reason)
	}
}
