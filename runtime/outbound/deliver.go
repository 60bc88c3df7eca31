package outbound

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/session"
)

// shipment is a row of penstock.shipment.
type shipment struct {
	Request            int64
	Kind               load.Kind
	Token              string
	First              int64 `json:"first_entry"`
	Entries, Delivered int64
	Size               int64 `json:"package_size"`
}

func (o *outbound) shipments(ctx context.Context, condition string) (found []shipment, err error) {
	err = o.holder.Decode(ctx, &found, `SELECT json_agg(s ORDER BY request) FROM (
		SELECT s.*, r.kind FROM penstock.shipment s JOIN penstock.request r ON r.id = s.request WHERE job = $1::jsonb #>> '{}' AND `+condition+") s", o.job.Name)
	return found, err
}

// parcel is one package of a shipment.
type parcel struct {
	shipment
	number int
	// from and to bound its entries, counted from the shipment's first.
	from, to int64
}

func (p parcel) idempotencyKey() string {
	return fmt.Sprintf("%s-%d%s", p.Token, p.number, p.remnant())
}

// remnant marks a package that lacks its first entries, which went while the size was larger.
func (p parcel) remnant() string {
	if p.from%p.Size == 0 {
		return ""
	}
	return "-rest"
}

// sink is where packages go. ready reads one from a session in which its range is
// set, and may be called for several at once.
type sink interface {
	ready(context.Context, *session.Session, parcel) (readied, error)
}

// readied is a package that needs the database no more. Packages are sent one at a time, in order.
type readied interface {
	send(context.Context) error
	discard()
}

// deliver sends a shipment's remaining packages. Workers make the next ones ready meanwhile.
func (o *outbound) deliver(ctx context.Context, request *load.Request, all shipment, recorded bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.Workers + 1)
	total, reading := int((all.Entries+all.Size-1)/all.Size), make(chan struct{}, o.Workers)
	turn := make(chan struct{})
	close(turn)
	for from := all.Delivered; from < all.Entries && ctx.Err() == nil; {
		number := from/all.Size + 1
		p, mine, next := parcel{all, int(number), from, min(number*all.Size, all.Entries)}, turn, make(chan struct{})
		from, turn = p.to, next
		group.Go(func() error {
			started := time.Now()
			reading <- struct{}{}
			content, err := o.read(ctx, p)
			if <-reading; err == nil {
				defer content.discard()
			}
			select {
			case <-mine:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			if o.observe(load.Progress{Step: "package", Done: p.number - 1, Total: total}); err == nil {
				err = content.send(ctx)
			}
			if err == nil {
				err = o.record(ctx, request, p, started, recorded)
			}
			if err != nil {
				return fmt.Errorf("package %d of %d: %w", p.number, total, err)
			}
			close(next)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	select {
	case <-turn:
		return nil
	default:
		return context.Cause(ctx)
	}
}

func (o *outbound) read(ctx context.Context, p parcel) (content readied, err error) {
	err = o.connected(ctx, func(s *session.Session) (err error) {
		if err := s.Exec(ctx, "BEGIN READ ONLY"); err != nil {
			return err
		}
		if err := s.Run(ctx, o.script, "settings"); err != nil {
			return err
		}
		if err := s.Exec(ctx, fmt.Sprintf("SET LOCAL penstock.first_unit = '%d'; SET LOCAL penstock.end_unit = '%d'", p.First+p.from, p.First+p.to)); err != nil {
			return err
		}
		content, err = o.sink.ready(ctx, s, p)
		return err
	})
	return content, err
}

// record notes a delivery. It fails if the job's lock was lost, since another run may then be sending.
func (o *outbound) record(ctx context.Context, request *load.Request, p parcel, started time.Time, advance bool) error {
	o.observe(load.Progress{Step: "record"})
	sent := load.Package{Number: p.number, Worker: 1, Rows: p.to - p.from, StartedAt: started, FinishedAt: time.Now()}
	if err := o.holder.Exec(ctx, "SELECT"); err != nil {
		return err
	}
	err := o.connected(ctx, func(s *session.Session) error {
		return s.Decode(ctx, nil, `WITH advanced AS (UPDATE penstock.shipment SET delivered = $3::jsonb::bigint WHERE request = $1::jsonb::bigint AND $4::jsonb::boolean)
			INSERT INTO penstock.package SELECT $1::jsonb::bigint, number, worker, 0, 0, rows, started_at, finished_at FROM jsonb_populate_record(NULL::penstock.package, $2)`,
			request.ID, sent, p.to, advance)
	})
	if err == nil {
		request.Packages = append(request.Packages, sent)
	}
	return err
}

func (o *outbound) newSink() (sink, error) {
	switch settings := o.job.Sink; {
	case settings.Function != "":
		return o.routineSink()
	case settings.URL != "":
		return o.httpSink()
	}
	return o.fileSink()
}
