package outbound

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Preview says what Run would send now. It finds the changes in a transaction that it rolls back.
func Preview(ctx context.Context, pool *pgxpool.Pool, p *load.Project, name string, options Options) (*job.Preview, error) {
	o, err := open(pool, p, name, options)
	if err != nil {
		return nil, err
	}
	from := strings.Join(o.job.Source.Sources, ", ")
	preview := &job.Preview{Locks: []string{"ACCESS SHARE on " + from + " while it is read; only DDL waits"}}
	return preview, o.connected(ctx, func(s *session.Session) (err error) {
		o.holder = s
		if _, version, err := job.Installed(ctx, s); err != nil {
			return err
		} else if version == p.Manifest.Functions {
			if err := s.Query(ctx, "SELECT EXISTS (SELECT FROM penstock.load WHERE name = $1 AND definition = $2 AND pointer IS NOT NULL) AS known", name, o.job.Definition); err != nil {
				return err
			}
		}
		if s.Is("known") {
			return o.previewChanges(ctx, s, preview, from)
		}
		if err := s.RunEach(ctx, o.script, "begin", "count"); err != nil {
			return err
		}
		preview.AddSteps(o.script, "first", "entries")
		preview.Locks = append(preview.Locks, "SHARE ROW EXCLUSIVE on it for a moment, to start capture; writers wait")
		preview.Tables = []job.TablePreview{{Name: from, Action: "send all that has not been sent", Rows: s.Number("rows"), Bytes: s.Number("bytes")}}
		preview.DiskBytes = s.Number("bytes") * 3 / 2 // the copy and its indexes
		return nil
	})
}

func (o *outbound) previewChanges(ctx context.Context, s *session.Session, preview *job.Preview, from string) error {
	condition, verb := "delivered < entries", "has %d entries left to send"
	if o.Resend != 0 {
		condition, verb = fmt.Sprintf("request = %d", o.Resend), "has %d entries to send again"
	}
	found, err := o.shipments(ctx, condition)
	for _, shipment := range found {
		if o.Resend != 0 {
			shipment.Delivered = 0
		}
		preview.Notes = append(preview.Notes, fmt.Sprintf("request %d "+verb, shipment.Request, shipment.Entries-shipment.Delivered))
	}
	if err != nil || o.Resend != 0 {
		preview.AddSteps(o.script, "entries")
		return err
	}
	request := load.NewRequest(o.job.Name, load.Delta, o.mode())
	if err := o.stage(ctx, s, &request); err != nil {
		return err
	}
	if request.Kind == load.Full {
		preview.AddSteps(o.script, "compare", "entries")
	} else {
		preview.AddSteps(o.script, "changes", "units", "difference", "entries")
	}
	action := fmt.Sprintf("send %d inserts, %d updates and %d deletes", request.Inserted, request.Updated, request.Deleted)
	preview.Tables = []job.TablePreview{{Name: from, Action: action, Rows: request.Inserted + request.Updated + request.Deleted}}
	return nil
}
