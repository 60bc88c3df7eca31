package cli

import (
	"context"
	"math"
	"strconv"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/monitor"
)

type requestsCommand struct {
	Loads        []string `arg:"" optional:"" name:"load" help:"Show only these loads' requests."`
	Limit        int      `default:"20" placeholder:"N" help:"How many to show, newest first; 0 shows all. Default: 20."`
	Packages     bool     `help:"List each request's packages too."`
	Transactions bool     `help:"List all transactions of a load that commits by package, not only each request's first 20."`
}

func (requestsCommand) Help() string {
	return Example("ROWS counts what the packages computed; INSERTED, UPDATED and DELETED count what was written to the target.",
		"penstock requests sales_fact --limit 1 --packages")
}

func (c *requestsCommand) Run(ctx context.Context, s *Session) error {
	if c.Limit < 0 {
		return Usagef("--limit cannot be negative")
	}
	pool, err := s.open(ctx, nil, load.Options{})
	if err != nil {
		return err
	}
	filter := monitor.Filter{Loads: c.Loads, Limit: c.Limit, Transactions: 20}
	if c.Transactions {
		filter.Transactions = math.MaxInt64
	}
	requests, err := monitor.Requests(ctx, pool, filter)
	if err != nil {
		return err
	}
	s.Report("requests", requests)
	if len(requests) == 0 {
		s.Printf("No requests.")
		return nil
	}
	s.printRequests(requests)
	if c.Packages {
		s.printPackages(requests)
	}
	s.printTransactions(requests)
	return nil
}

func (s *Session) printRequests(requests []load.Request) {
	rows := [][]string{{"ID", "LOAD", "KIND", "MODE", "STATE", "STARTED", "TOOK", "PACKAGES", "ROWS", "INSERTED", "UPDATED", "DELETED"}}
	for _, r := range requests {
		rows = append(rows, []string{
			strconv.FormatInt(r.ID, 10), r.Name, string(r.Kind), r.Mode, string(r.State),
			moment(r.StartedAt), elapsed(r.StartedAt, r.FinishedAt), strconv.Itoa(len(r.Packages)),
			number(computedRows(&r)), number(r.Inserted), number(r.Updated), number(r.Deleted),
		})
	}
	s.Table(rows)
	for _, r := range requests {
		if r.Reason != "" && r.Kind != load.Full {
			s.Printf("request %d: %s", r.ID, r.Reason)
		} else if r.Reason != "" {
			s.Printf("request %d in full: %s", r.ID, r.Reason)
		}
		if r.Error != "" {
			s.Printf("request %d %s: %s", r.ID, r.State, oneLine(r.Error))
		}
	}
}

func (s *Session) printPackages(requests []load.Request) {
	rows := [][]string{{"REQUEST", "PACKAGE", "WORKER", "ROWS", "STARTED", "TOOK"}}
	for _, r := range requests {
		for _, p := range r.Packages {
			rows = append(rows, []string{
				strconv.FormatInt(r.ID, 10), strconv.Itoa(p.Number), strconv.Itoa(p.Worker),
				number(p.Rows), moment(p.StartedAt), elapsed(p.StartedAt, p.FinishedAt),
			})
		}
	}
	s.Printf("")
	s.Table(rows)
}

func (s *Session) printTransactions(requests []load.Request) {
	for _, r := range requests {
		all := r.Transactions
		if all == nil {
			continue
		}
		s.Printf("")
		s.Printf("request %d staged transactions: %s ready, %s processed, %s failed", r.ID, number(all.Ready), number(all.Processed), number(all.Failed))
		rows := [][]string{{"TRANSACTION", "PACKAGE", "STATE"}}
		for _, t := range all.Listed {
			rows = append(rows, []string{t.Key, strconv.Itoa(t.Package), t.State})
		}
		s.Table(rows)
		if more := all.Ready + all.Processed + all.Failed - int64(len(all.Listed)); more > 0 {
			s.Printf("and %s more, which --transactions lists", number(more))
		}
	}
}
