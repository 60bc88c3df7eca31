package schema_test

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	rowsBeforeSwap = "SELECT g AS id, 'old ' || g AS note, g * 2 AS amount FROM generate_series(1, 10) g"
	rowsAfterSwap  = "SELECT g AS id, 'new ' || g AS note, g * 3 AS amount FROM generate_series(1, 20) g"
	reorderedRows  = "SELECT true AS added, amount, note, id FROM (" + rowsAfterSwap + ") r"
	swapSQL        = "SELECT penstock.swap($1::text::regclass, $2::text::regclass, pg_current_xact_id())"
)

// swapRig is a database whose target mart.fact holds rowsBeforeSwap.
type swapRig struct{ rig }

func newSwapRig(t *testing.T) swapRig {
	t.Helper()
	r := swapRig{newRig(t)}
	r.Exec(t, "CREATE SCHEMA mart")
	r.build("mart", "fact", "fact__key", rowsBeforeSwap)
	return r
}

func (r swapRig) build(schemaName, table, key, rows string) {
	r.t.Helper()
	r.Exec(r.t, fmt.Sprintf(`CREATE TABLE %[1]s AS %[2]s; CREATE UNIQUE INDEX %[3]s ON %[1]s (id);
		COMMENT ON INDEX %[4]s IS 'Built by Penstock.'`,
		pgx.Identifier{schemaName, table}.Sanitize(), rows,
		pgx.Identifier{key}.Sanitize(), pgx.Identifier{schemaName, key}.Sanitize()))
}

func (r swapRig) fill(rows string) {
	r.t.Helper()
	r.build("penstock", "fresh", "fact__key", rows)
}

// swapRun is a swap under way.
type swapRun struct {
	swapRig
	pid     uint32
	notices []string
	done    chan struct{}
	swapped bool
	err     error
}

func (r swapRig) start(target, fresh, patience string) *swapRun {
	r.t.Helper()
	run := &swapRun{swapRig: r, done: make(chan struct{})}
	config, err := pgx.ParseConfig(r.URL)
	if err != nil {
		r.t.Fatal(err)
	}
	config.RuntimeParams["penstock.lock_patience"] = patience
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { run.notices = append(run.notices, n.Message) }
	conn, err := pgx.ConnectConfig(r.t.Context(), config)
	if err != nil {
		r.t.Fatal(err)
	}
	run.pid = conn.PgConn().PID()
	go func() {
		defer close(run.done)
		run.err = conn.QueryRow(r.t.Context(), swapSQL, target, fresh).Scan(&run.swapped)
		run.err = errors.Join(run.err, conn.Close(r.t.Context()))
	}()
	return run
}

func (r swapRig) swap() *swapRun { return r.start("mart.fact", "penstock.fresh", "1min") }

func (s *swapRun) pauses() *swapRun {
	s.t.Helper()
	s.WaitFor(s.t, fmt.Sprintf("EXISTS (SELECT FROM pg_stat_activity WHERE pid = %d AND wait_event = 'PgSleep')", s.pid))
	return s
}

func (s *swapRun) succeeds() {
	s.t.Helper()
	if <-s.done; s.err != nil || !s.swapped {
		s.t.Fatalf("swapped = %v, error %v, notices %q", s.swapped, s.err, s.notices)
	}
}

func (s *swapRun) declines(cause string) {
	s.t.Helper()
	if <-s.done; s.err != nil || s.swapped || !strings.Contains(strings.Join(s.notices, "\n"), cause) {
		s.t.Fatalf("swapped = %v, error %v, notices %q; want it declined over %q", s.swapped, s.err, s.notices, cause)
	}
}

func (s *swapRun) fails(code string, causes ...string) {
	s.t.Helper()
	<-s.done
	var failure *pgconn.PgError
	if !errors.As(s.err, &failure) || failure.Code != code {
		s.t.Fatalf("swapped = %v, error %v; want SQLSTATE %s", s.swapped, s.err, code)
	}
	for _, cause := range causes {
		if !strings.Contains(failure.Message+failure.Hint, cause) {
			s.t.Errorf("%q with hint %q does not name %q", failure.Message, failure.Hint, cause)
		}
	}
}

func swapPid(conn *pgx.Conn) string { return fmt.Sprint("pid ", conn.PgConn().PID()) }

// dump is pg_dump's account of the definitions in the given schemas.
func (r swapRig) dump(schemas ...string) []string {
	r.t.Helper()
	bin := r.text(r.As(r.AdminURL).Connect(r.t), "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
	args := []string{"--schema-only", "--dbname", r.AdminURL}
	for _, name := range schemas {
		args = append(args, "--schema", name)
	}
	out, err := exec.CommandContext(r.t.Context(), bin+"/pg_dump", args...).CombinedOutput()
	if err != nil {
		r.t.Fatal(err, string(out))
	}
	lines := slices.DeleteFunc(strings.Split(string(out), "\n"), func(line string) bool { return strings.HasPrefix(line, `\`) })
	slices.Sort(lines) // the order of grants means nothing
	return lines
}

func (r swapRig) wantDump(before []string, schemas ...string) {
	r.t.Helper()
	if diff := cmp.Diff(before, r.dump(schemas...)); diff != "" {
		r.t.Errorf("definitions changed:\n%s", diff)
	}
}
