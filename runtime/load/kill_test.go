package load_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/manifest"
)

// victim is a run in a process of its own.
type victim struct {
	Dir, URL, Mode, Load string
	Full                 bool
	Nth                  int64
}

func (v victim) run(doom func(nth int64) func(load.Progress)) error {
	gen, pool, err := projecttest.Reopen(v.Dir, v.URL)
	if err != nil {
		return err
	}
	requests, err := load.Run(context.Background(), pool, gen, load.Options{Mode: v.Mode, Full: v.Full, Workers: 2, Loads: []string{v.Load}, Observe: doom(v.Nth)})
	if err != nil {
		return fmt.Errorf("%w: %+v", err, requests)
	}
	return nil
}

func (v victim) command(t *testing.T) *osexec.Cmd { return projecttest.Victim(t, v) }

var wasKilled = projecttest.WasKilled

// survives changes the sources and lets crash interrupt a request. A reader may see only the
// old rows or the new, and the next run must be exact. It returns what crash did.
func survives(t *testing.T, p *project, name, nextMode string, crash func() bool) bool {
	t.Helper()
	read := projecttest.Digest("TABLE " + p.Load(t, name).Target)
	p.DB.Exec(t, trade)
	allowed := []string{p.DB.Value(t, read), p.DB.Value(t, projecttest.Digest(p.Select(t, name)))}
	if allowed[0] == allowed[1] {
		t.Fatal("the request has nothing to do")
	}
	reader := p.DB.Connect(t)
	defer reader.Close(t.Context())
	var ended atomic.Bool
	verdict := make(chan error, 1)
	go func() {
		for last := false; !last; time.Sleep(20 * time.Millisecond) {
			last = ended.Load()
			var seen string
			if err := reader.QueryRow(t.Context(), read).Scan(&seen); err != nil || !slices.Contains(allowed, seen) {
				verdict <- errors.Join(errors.New("a reader saw neither the old rows nor the new"), err)
				return
			}
		}
		verdict <- nil
	}()
	crashed := func() bool {
		defer ended.Store(true)
		return crash()
	}()
	check(t, <-verdict)
	p.DB.Exec(t, trade)
	p.Expect(t, "", load.Options{Mode: nextMode, Loads: []string{name}})
	return crashed
}

var killedStrategies = []string{"rows", "sums", "compare"}

func TestKillAtEachStep(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, o load.Options) {
		p := loaded(t, shopSetup, shopFiles("", killedStrategies...))
		for _, name := range killedStrategies {
			v := victim{Dir: p.Dir, URL: p.DB.URL, Mode: o.Mode, Full: o.Full, Load: name, Nth: 1}
			for survives(t, p, name, o.Mode, func() bool { return wasKilled(t, v.command(t).Run()) }) {
				v.Nth++
			}
			if v.Nth < 6 {
				t.Errorf("%s was killed at only %d steps", name, v.Nth-1)
			}
		}
		p.DB.WaitFor(t, "SELECT bool_or(s = 'interrupted') AND NOT bool_or(s = 'running') FROM penstock.request r, penstock.request_state(r) s")
	})
}

// The server finishes the statements that it has, after their client has died.
func TestKillInsideAStep(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, o load.Options) {
		p := loaded(t, shopSetup, shopFiles("", killedStrategies...))
		for _, name := range killedStrategies {
			for _, obstacle := range []string{
				"LOCK penstock.package IN SHARE MODE", "LOCK mart." + name + " IN SHARE MODE", "SELECT FROM penstock.load FOR NO KEY UPDATE",
			} {
				survives(t, p, name, o.Mode, func() bool {
					release := hold(t, p.DB, obstacle)
					defer release()
					cmd := victim{Dir: p.Dir, URL: p.DB.URL, Mode: o.Mode, Full: o.Full, Load: name}.command(t)
					check(t, cmd.Start())
					p.DB.WaitFor(t, "SELECT count(*) > 0 "+activity+" AND application_name = 'victim' AND wait_event_type = 'Lock'")
					check(t, cmd.Process.Kill())
					return wasKilled(t, cmd.Wait())
				})
				p.DB.WaitFor(t, "SELECT count(*) = 0 "+activity+" AND application_name = 'victim'")
			}
		}
	})
}

var stepLine = regexp.MustCompile(`(?m)^-- step: \w+`)

func TestKillPsqlAtEachStep(t *testing.T) {
	t.Parallel()
	for _, name := range killedStrategies {
		t.Run(name, func(t *testing.T) {
			p := loadedShop(t, name)
			for _, script := range []manifest.Script{manifest.Full, manifest.Delta} {
				text, doomed := p.Result.Files[p.Load(t, name).Path(script)], p.Script(name, "doomed.sql")
				for _, at := range stepLine.FindAllStringIndex(text, -1) {
					t.Log(script, text[at[0]:at[1]])
					check(t, os.WriteFile(doomed, []byte(text[:at[0]]+"\\! kill -9 $PPID\n"+text[at[0]:]), 0o600))
					survives(t, p, name, "", func() bool {
						output, err := p.DB.Psql(t, "--file", doomed)
						if !wasKilled(t, err) {
							t.Fatalf("psql never came to the step:\n%s", output)
						}
						return true
					})
				}
			}
		})
	}
}

func TestKillDuringTheFirstRun(t *testing.T) {
	p := generated(t, shopSetup, shopFiles("", "sums"))
	v := victim{Dir: p.Dir, URL: p.DB.URL, Mode: "script_par", Load: "sums", Nth: 1}
	for ; wasKilled(t, v.command(t).Run()); v.Nth++ {
		p.DB.Exec(t, trade)
		p.Expect(t, "", plainly)
		p.Change(t, trade)
		_, err := load.Remove(t.Context(), p.Pool, []string{"sums"}, true)
		check(t, err)
	}
	p.AssertExact(t)
}

// dropOwner ends the connection that holds a load's lock.
func dropOwner(t *testing.T, p *project, name string) {
	t.Helper()
	p.DB.AssertValue(t, fmt.Sprintf(`SELECT pg_terminate_backend(pid, 60000) FROM pg_locks JOIN pg_database d ON d.oid = database
		WHERE datname = current_database() AND granted AND mode = 'ExclusiveLock'
		  AND relation = (penstock.deployed('%s')).work_tables[1]::regclass`, name), "true")
}

func TestWorkersThatLostTheirOwnerCommitNothing(t *testing.T) {
	p := loaded(t, shopSetup, shopFiles("package_size: 50", killedStrategies...))
	for _, name := range killedStrategies {
		for _, full := range []bool{false, true} {
			for _, step := range []string{"open", "package", "activate"} {
				survives(t, p, name, "script_par", func() bool {
					finish := startUntil(t, p, load.Options{Mode: "script_par", Full: full, Loads: []string{name}}, step)
					dropOwner(t, p, name)
					if err := finish(); err == nil || !strings.Contains(err.Error(), "State:failed") {
						t.Fatalf("%s lost its lock before step %s, and ended with %v", name, step, err)
					}
					return true
				})
			}
		}
	}
}

// The owner is lost after a worker has asked for it, and before that worker's commit ends.
func TestAnOrphansLastCommitStaysOutOfTheNextRequest(t *testing.T) {
	t.Parallel()
	for _, name := range killedStrategies {
		t.Run(name, func(t *testing.T) {
			p := loadedShop(t, name)
			p.DB.Exec(t, trade+`
				CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END $$;
				CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON penstock.package INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()`)
			release := hold(t, p.DB, "SELECT pg_advisory_xact_lock(1)")
			parallel := load.Options{Mode: "script_par"}
			orphan := start(t, p, parallel)
			awaitBlocked(t, p, 1)
			dropOwner(t, p, name)
			p.DB.Exec(t, trade)
			next := start(t, p, parallel)
			p.DB.WaitFor(t, "SELECT count(*) = 3 FROM penstock.request")
			p.DB.WaitFor(t, "SELECT count(*) > 0 "+activity+" AND wait_event_type = 'Lock' AND xact_start > (SELECT max(started_at) FROM penstock.request)")
			release()
			if orphan() == nil {
				t.Error("a request without its lock was done")
			}
			check(t, next())
			p.AssertExact(t)
			p.Change(t, trade)
		})
	}
}
