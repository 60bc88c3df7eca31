package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/penstock-sql/penstock/runtime/localpg"
	"github.com/penstock-sql/penstock/runtime/session"
)

var (
	soakLength = flag.Duration("soak", 15*time.Second, "how long the soak's writers write")
	soakSeed   = flag.Uint64("soak-seed", 1, "the seed of its writes and kills")
)

const bank = `
CREATE TABLE branch (id int PRIMARY KEY, region int NOT NULL);
CREATE TABLE account (id int PRIMARY KEY, branch int NOT NULL, balance bigint NOT NULL); CREATE INDEX ON account (branch);
CREATE TABLE history (id bigserial PRIMARY KEY, account int NOT NULL, amount int NOT NULL); CREATE INDEX ON history (account);
INSERT INTO branch SELECT n, n % 4 FROM generate_series(0, 99) n;
INSERT INTO account SELECT n, n % 100, 0 FROM generate_series(0, 9999) n; ANALYZE`

var bankLoads = map[string]string{
	"loads/accounts.sql": "SELECT a.id, b.region, a.balance FROM account a JOIN branch b ON b.id = a.branch", "loads/accounts.yaml": "package_size: 1000",
	"loads/regions.sql":  "SELECT region, count(*), sum(balance) FROM mart.accounts GROUP BY 1",
	"loads/turnover.sql": "SELECT account % 50 AS lot, count(*), sum(amount) FROM history GROUP BY 1", "loads/turnover.yaml": "schedule: '@every 2s'",
	"loads/peaks.sql": "SELECT account, max(amount) FROM history GROUP BY 1",
}

// The two deploys change a load that another reads, and one that has a schedule.
var bankDeploys = []map[string]string{
	{"loads/accounts.sql": "SELECT a.id, b.region, a.balance, a.branch FROM account a JOIN branch b ON b.id = a.branch WHERE a.balance <> 1"},
	{"loads/turnover.sql": "SELECT account % 7 AS lot, count(*), sum(amount) FROM history GROUP BY 1"},
}

type soak struct {
	*testing.T
	program, dir, url string
	server            *localpg.Server
	pool              *pgxpool.Pool
	// restarting is set from just before the server's restart until it answers again.
	restarting atomic.Bool
	written    atomic.Int64
}

// TestSoak has writers, three workers and a watcher live through kills, two deploys and a crash of the server.
func TestSoak(t *testing.T) {
	s := newSoak(t)
	s.deploy(bankLoads)
	ctx, stopWriters := context.WithTimeout(t.Context(), *soakLength)
	defer stopWriters()
	var writers sync.WaitGroup
	for writer := range uint64(4) {
		writers.Go(func() { s.write(ctx, rand.New(rand.NewPCG(*soakSeed, writer))) })
	}
	commands := []string{"worker", "worker", "worker", "watch"}
	var processes []*exec.Cmd
	for _, command := range commands {
		processes = append(processes, s.start(command))
	}
	events := []func(){func() { s.deploy(bankDeploys[0]) }, s.restartServer, func() { s.deploy(bankDeploys[1]) }}
	dice, began, kills := rand.New(rand.NewPCG(*soakSeed, 99)), time.Now(), 0
	for passed := 0; ctx.Err() == nil || passed < len(events); time.Sleep(time.Duration(dice.IntN(2000)) * time.Millisecond) {
		if passed < len(events) && time.Since(began) > *soakLength*time.Duration(passed+1)/4 {
			events[passed]()
			passed++
		}
		s.must(append([]string{"run", "--detach", "--mode", "script_par"}, [][]string{nil, {"--full", "accounts"}, {"--full", "peaks"}}[dice.IntN(3)]...)...)
		at := dice.IntN(len(processes))
		time.Sleep(time.Duration(dice.IntN(400)) * time.Millisecond)
		s.kill(processes[at])
		processes[at], kills = s.start(commands[at]), kills+1
	}
	writers.Wait()

	// Nothing but the processes that are running may bring the targets up to date.
	for deadline := time.Now().Add(3 * time.Minute); s.command("status", "--max-lag", "0s").Run() != nil || s.value("SELECT count(*) FROM penstock.request WHERE state = 'queued'") != "0"; {
		if time.Sleep(200 * time.Millisecond); time.Now().After(deadline) {
			t.Fatalf("the loads did not catch up:\n%s%s", s.must("status"), s.must("requests"))
		}
	}
	s.must("verify")
	t.Logf("%d writes and %d kills; requests: %s", s.written.Load(), kills,
		s.value("SELECT string_agg(concat(n, ' ', state), ', ') FROM (SELECT penstock.request_state(r) AS state, count(*) AS n FROM penstock.request r GROUP BY 1) logged"))
	t.Logf("failures: %s", s.value("SELECT coalesce(string_agg(DISTINCT left(error, 90), '; '), '') FROM penstock.request WHERE state = 'failed'"))
	if s.value("SELECT EXISTS (SELECT FROM penstock.request WHERE state = 'done' AND mode = 'script_par')::text") != "true" || s.written.Load() == 0 {
		t.Error("the workers or the writers did nothing")
	}
	for _, process := range processes {
		if err := errors.Join(process.Process.Signal(syscall.SIGTERM), process.Wait()); err != nil && !strings.Contains(err.Error(), "terminated") {
			t.Errorf("%v ended with %v:\n%s", process.Args, err, process.Stderr)
		}
	}
}

func newSoak(t *testing.T) *soak {
	s := &soak{T: t, program: filepath.Join(install(t), "penstock"), dir: t.TempDir()}
	var err error
	s.server, err = localpg.Scratch(t.Context(), localpg.Options{Settings: map[string]string{"max_connections": "200", "restart_after_crash": "on"}})
	s.check(err)
	t.Cleanup(func() { s.check(s.server.Stop()) })
	admin, err := s.server.Connect(t.Context())
	s.check(err)
	defer admin.Close(t.Context())
	for _, sql := range []string{"CREATE ROLE teller LOGIN", "CREATE DATABASE bank OWNER teller"} {
		_, err = admin.Exec(t.Context(), sql)
		s.check(err)
	}
	s.url = s.server.URL("bank", "teller")
	s.pool, err = pgxpool.New(t.Context(), s.url+"&pool_max_conns=6")
	s.check(err)
	t.Cleanup(s.pool.Close)
	_, err = s.pool.Exec(t.Context(), bank)
	s.check(errors.Join(err, os.Mkdir(filepath.Join(s.dir, "loads"), 0o700)))
	return s
}

func (s *soak) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *soak) value(query string) (text string) {
	s.check(s.pool.QueryRow(s.Context(), query, pgx.QueryExecModeSimpleProtocol).Scan(&text))
	return text
}

func (s *soak) command(args ...string) *exec.Cmd {
	return exec.CommandContext(s.Context(), s.program, append([]string{"-C", s.dir, "--database", s.url}, args...)...)
}

func (s *soak) must(args ...string) string {
	s.Helper()
	output, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (s *soak) start(command string) *exec.Cmd {
	cmd := s.command(command)
	cmd.Stderr = new(bytes.Buffer)
	s.check(cmd.Start())
	return cmd
}

func (s *soak) kill(cmd *exec.Cmd) {
	if err := errors.Join(cmd.Process.Kill(), cmd.Wait()); fmt.Sprint(err) != "signal: killed" {
		s.Fatalf("%v had ended by itself: %v\n%s", cmd.Args, err, cmd.Stderr)
	}
}

func (s *soak) deploy(files map[string]string) {
	for path, text := range files {
		s.check(os.WriteFile(filepath.Join(s.dir, path), []byte(text), 0o600))
	}
	s.must("generate")
	s.must("deploy")
}

// restartServer kills a backend, upon which the server ends all others and recovers from its log.
func (s *soak) restartServer() {
	conn, err := pgx.Connect(s.Context(), s.url)
	s.check(err)
	s.restarting.Store(true)
	held, err := s.pool.Acquire(s.Context())
	s.check(errors.Join(err, syscall.Kill(int(conn.PgConn().PID()), syscall.SIGKILL)))
	for held.Ping(s.Context()) == nil {
		time.Sleep(10 * time.Millisecond)
	}
	held.Release()
	for s.pool.Reset(); s.pool.Ping(s.Context()) != nil; {
		time.Sleep(50 * time.Millisecond)
	}
	s.restarting.Store(false)
}

// write commits transactions as pgbench does, and a few of other kinds.
func (s *soak) write(ctx context.Context, dice *rand.Rand) {
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		account, amount := dice.IntN(10000), dice.IntN(200)-100
		sql := fmt.Sprintf("UPDATE account SET balance = balance + %d WHERE id = %d; INSERT INTO history (account, amount) VALUES (%[2]d, %[1]d)", amount, account)
		switch dice.IntN(40) {
		case 0:
			sql = fmt.Sprintf("UPDATE branch SET region = %d WHERE id = %d", dice.IntN(4), account%100)
		case 1:
			sql = fmt.Sprintf("DELETE FROM history WHERE account = %d", account)
		case 2:
			sql = "BEGIN; " + sql + "; ROLLBACK"
		}
		excused := s.restarting.Load()
		if _, err := s.pool.Exec(s.Context(), sql); err == nil {
			s.written.Add(1)
		} else if !excused && !s.restarting.Load() || !session.Lost(err) && !session.Unreachable(err) {
			s.Errorf("a write failed: %v", err)
			return
		}
	}
}
