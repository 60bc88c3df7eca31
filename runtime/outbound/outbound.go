// Package outbound runs a job of kind outbound. A request first commits its entries,
// with the pointer, and then delivers them package by package, at least once.
package outbound

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/runtime/routine"
	"github.com/penstock-sql/penstock/runtime/script"
	"github.com/penstock-sql/penstock/runtime/session"
)

// Resent is the kind of a request that sends an earlier one again.
const Resent load.Kind = "resend"

// Options choose what Run does. The pool needs two connections, and one more for each further worker.
type Options struct {
	// Dir is the folder from which a job's own is found.
	Dir string
	// Resend, unless 0, is a request to send again in place of a new one.
	Resend int64
	// Workers bounds the packages that are made ready at once.
	Workers  int
	Routines routine.Steps
	Observe  func(load.Progress)
}

type outbound struct {
	Options
	// holder keeps the job's lock, in a transaction that lasts the whole run.
	holder  *session.Session
	pool    *pgxpool.Pool
	project *load.Project
	job     *manifest.Job
	script  *script.Script
	sink    sink
}

func open(pool *pgxpool.Pool, p *load.Project, name string, options Options) (o *outbound, err error) {
	o = &outbound{Options: options, pool: pool, project: p}
	o.Workers = max(1, min(p.Workers(load.Options{Workers: options.Workers}), int(pool.Stat().MaxConns())-2))
	if o.job, err = job.Find(p, name, manifest.Outbound); err != nil {
		return nil, err
	}
	if o.script, err = p.Script(o.job.Path()); err != nil {
		return nil, err
	}
	if o.sink, err = o.newSink(); err != nil {
		return nil, &load.UsageError{Message: fmt.Sprintf("job %s: %v", name, err)}
	}
	return o, nil
}

// Run sends what earlier requests left, and then what has changed since. It stops
// at the first package that cannot be delivered, and the next run begins there.
func Run(ctx context.Context, pool *pgxpool.Pool, p *load.Project, name string, options Options) (requests []load.Request, err error) {
	o, err := open(pool, p, name, options)
	if err != nil {
		return nil, err
	}
	if o.holder, err = session.Acquire(ctx, pool, name); err != nil {
		return nil, err
	}
	defer o.holder.Release(ctx)
	if err := job.Install(ctx, o.holder, p); err != nil {
		return nil, err
	}
	if err := o.holder.Exec(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED", "SET LOCAL idle_in_transaction_session_timeout = 0"); err != nil {
		return nil, err
	}
	if err := errors.Join(job.Lock(ctx, o.holder, name), o.deploy(ctx)); err != nil {
		return nil, err
	}
	if err := o.connected(ctx, func(s *session.Session) error { return s.Run(ctx, o.script, "repack") }); err != nil {
		return nil, err
	}
	if o.Resend != 0 {
		return o.resend(ctx)
	}
	left, err := o.shipments(ctx, "delivered < entries")
	if err != nil {
		return nil, err
	}
	for _, shipment := range left {
		request := load.NewRequest(name, shipment.Kind, o.mode())
		request.ID, request.Reason = shipment.Request, "it goes on where an earlier run stopped"
		err := o.finish(ctx, &request, func() error { return o.deliver(ctx, &request, shipment, true) })
		if requests = append(requests, request); err != nil {
			return requests, err
		}
	}
	request := load.NewRequest(name, load.Delta, o.mode())
	err = o.finish(ctx, &request, func() error { return o.send(ctx, &request) })
	return append(requests, request), err
}

func (o *outbound) mode() string {
	if o.Workers == 1 {
		return "serial"
	}
	return "par_all"
}

func (o *outbound) connected(ctx context.Context, do func(*session.Session) error) error {
	s, err := session.Acquire(ctx, o.pool, o.job.Name)
	if err != nil {
		return err
	}
	defer s.Release(ctx)
	return do(s)
}

// finish logs a request as running while work does, and then how it ended.
func (o *outbound) finish(ctx context.Context, request *load.Request, work func() error) error {
	err := o.connected(ctx, func(s *session.Session) error {
		if request.ID == 0 {
			return request.Log(ctx, s)
		}
		return s.Decode(ctx, request, `UPDATE penstock.request SET state = 'running', error = NULL WHERE id = $1::jsonb::bigint
			RETURNING json_build_object('inserted', inserted, 'updated', updated, 'deleted', deleted)`, request.ID)
	})
	if err == nil {
		err = o.holder.Call(ctx, "join_request(%d)", request.ID)
	}
	if err == nil {
		err = work()
	}
	if err == nil {
		err = o.connected(ctx, func(s *session.Session) error { return request.Close(ctx, s) })
	}
	if err != nil {
		request.Fail(ctx, o.pool, err)
	}
	o.observe(load.Progress{Finished: request})
	return err
}

// deploy acts only where the job is new or changed, or its capture is in doubt.
func (o *outbound) deploy(ctx context.Context) error {
	return o.connected(ctx, func(s *session.Session) error {
		if err := s.Query(ctx, `SELECT EXISTS (SELECT FROM penstock.load WHERE name = $1 AND definition = $2 AND penstock.rebuild_reason(name) IS NULL) AS ready,
			EXISTS (SELECT FROM penstock.load WHERE name = $1 AND target <> $3) AS taken`, o.job.Name, o.job.Definition, o.job.Source.Target); err != nil || s.Is("ready") {
			return err
		}
		if s.Is("taken") {
			return fmt.Errorf("a load named %s is deployed; remove it, or rename the job", o.job.Name)
		}
		deploy, err := o.project.Script(o.job.Source.Path(manifest.Deploy))
		if err != nil {
			return err
		}
		o.observe(load.Progress{Step: "deploy"})
		return s.RunEach(ctx, deploy, "begin", "deploy", "capture")
	})
}

func (o *outbound) send(ctx context.Context, request *load.Request) error {
	if err := o.connected(ctx, func(s *session.Session) error {
		if err := o.stage(ctx, s, request); err != nil {
			return err
		}
		return errors.Join(o.steps(ctx, s, "commit"), o.steps(ctx, s, "finish"))
	}); err != nil {
		return err
	}
	staged, err := o.shipments(ctx, "delivered < entries")
	for _, shipment := range staged {
		err = errors.Join(err, o.deliver(ctx, request, shipment, true))
	}
	if err != nil {
		return err
	}
	return o.connected(ctx, func(s *session.Session) error { return o.steps(ctx, s, "forget") })
}

// stage records the entries in a transaction, which it leaves open.
func (o *outbound) stage(ctx context.Context, s *session.Session, request *load.Request) error {
	if err := s.RunEach(ctx, o.script, "begin", "lock", "read"); err != nil {
		return err
	}
	if request.ID == 0 { // a preview's, which is rolled back with the rest
		if err := request.Log(ctx, s); err != nil {
			return err
		}
	}
	if err := errors.Join(s.Call(ctx, "join_request(%d)", request.ID), o.steps(ctx, s, "open", "number")); err != nil {
		return err
	}
	whole := s.Is("rebuild") || o.script.Step("difference") == nil
	if !s.Is("idle") && !whole {
		if err := o.steps(ctx, s, "prepare", "changes", "units"); err != nil {
			return err
		}
		if whole = s.Is("rebuild"); !whole {
			if err := o.steps(ctx, s, "difference"); err != nil {
				return err
			}
		}
	}
	if whole && !s.Is("idle") {
		request.Kind, request.Reason = load.Full, s.Variables["reason"]
		step := "compare"
		if s.Is("first") {
			step, request.Reason = "first", ""
		}
		if err := o.steps(ctx, s, "reopen", step); err != nil {
			return err
		}
	}
	if err := o.steps(ctx, s, "check", "close"); err != nil {
		return err
	}
	return s.Decode(ctx, request, `UPDATE penstock.request SET kind = $1::jsonb #>> '{}' WHERE id = penstock.request_id()
		RETURNING json_build_object('inserted', inserted, 'updated', updated, 'deleted', deleted)`, request.Kind)
}

func (o *outbound) resend(ctx context.Context) ([]load.Request, error) {
	kept, err := o.shipments(ctx, fmt.Sprintf("request = %d", o.Resend))
	switch {
	case err != nil:
		return nil, err
	case kept == nil:
		return nil, fmt.Errorf("%s keeps no request %d: it had no entries, is older than keep_days or an earlier definition's, or is another's", o.job.Name, o.Resend)
	case kept[0].Delivered < kept[0].Entries:
		return nil, fmt.Errorf("request %d has not been sent in full; run the job without --resend", o.Resend)
	}
	request := load.NewRequest(o.job.Name, Resent, o.mode())
	request.Reason, kept[0].Delivered = fmt.Sprintf("it repeats request %d", o.Resend), 0
	err = o.finish(ctx, &request, func() error { return o.deliver(ctx, &request, kept[0], false) })
	return []load.Request{request}, err
}

func (o *outbound) steps(ctx context.Context, s *session.Session, steps ...string) error {
	o.observe(load.Progress{Step: steps[0]})
	return s.Run(ctx, o.script, steps...)
}

func (o *outbound) observe(progress load.Progress) {
	if progress.Load = o.job.Name; o.Observe != nil {
		o.Observe(progress)
	}
}
