package migrate_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/penstock-sql/penstock/generator/projecttest"
	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/migrate"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestPagilaArrivesIdentical(t *testing.T) {
	r := rigFrom(t, pgtest.Pagila(t), "tables: [\"*.*\"]\ndelta: {min_size: 200kB, tables: {film: scan, actor: {timestamp: last_update}}}")
	const rent = `
		INSERT INTO rental (rental_date, inventory_id, customer_id, staff_id) VALUES (clock_timestamp(), 1, 1, 1);
		INSERT INTO payment (customer_id, staff_id, rental_id, amount, payment_date) SELECT 1, 1, max(rental_id), 1, min(rental_date) + '9 days' FROM rental WHERE rental_date > '2022-05-01';
		UPDATE payment SET amount = amount + 1 WHERE payment_id % 100 = 0;
		DELETE FROM payment WHERE payment_id = (SELECT min(payment_id) FROM payment);
		UPDATE film SET title = title || '!' WHERE film_id % 100 = 0;
		UPDATE actor SET first_name = first_name || 'a' WHERE actor_id < 4;
		INSERT INTO language (name) VALUES ('Welsh');`
	r.source.Exec(t, "REFRESH MATERIALIZED VIEW rental_by_category")
	// What the target already has keeps its grants.
	r.target.Exec(t, "REVOKE USAGE ON SCHEMA public FROM PUBLIC; GRANT ALL ON SCHEMA public TO PUBLIC")
	r.do("init")
	r.source.Exec(t, rent)
	r.do("delta")
	r.same("TABLE rental", "TABLE payment", "TABLE film", "TABLE actor")
	r.target.AssertValue(t, "SELECT count(*) FROM language", "0")
	r.at = map[string]func(){"freezing": func() { r.source.Exec(t, rent+"REFRESH MATERIALIZED VIEW rental_by_category") }}
	r.identical()
	r.target.Exec(t, rent)
}

func TestPgbenchUnderConstantWritesArrivesIdentical(t *testing.T) {
	source := pgtest.New(t)
	if output, err := source.Command(t, "pgbench", "--initialize", "--foreign-keys", "--quiet").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	r := rigFrom(t, source, everything)
	writers, output := source.Command(t, "pgbench", "--no-vacuum", "--client=3", "--rate=200", "--time=600"), &strings.Builder{}
	writers.Stderr = output
	if err := writers.Start(); err != nil {
		t.Fatal(err)
	}
	source.WaitFor(t, "EXISTS (SELECT FROM pgbench_history)")
	r.do("init", "delta", "read", "delta", "final")
	if err := writers.Wait(); err == nil || strings.Count(output.String(), "ERROR") != 3 || strings.Count(output.String(), "is frozen by migration move") != 3 {
		t.Fatalf("only the freeze should have stopped the writers: %v\n%s", err, output)
	}
	r.identical()
	r.target.AssertValue(t, "SELECT (SELECT sum(abalance) FROM pgbench_accounts) = (SELECT sum(delta) FROM pgbench_history)", "true")
	if output, err := r.target.Command(t, "pgbench", "--no-vacuum", "--transactions=5").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestDeltasAreNumberedAndReadOnlyStages(t *testing.T) {
	r := newRig(t, shop, mixed)
	r.fails("delta", "migrate move init")
	r.do("init")
	before := r.target.Value(t, projecttest.Digest("TABLE sale"))
	r.source.Exec(t, trade)
	if status := r.status(); status.Phase != migrate.Following || status.Next != "delta" || status.Tables[2].Backlog == 0 || status.DowntimeSeconds <= 0 {
		t.Errorf("the status is %+v", status)
	}
	r.do("read")
	r.target.AssertValue(t, projecttest.Digest("TABLE sale"), before)
	r.source.Exec(t, trade)
	r.do("read")
	r.source.Exec(t, trade)
	for number := 1; number <= 2; number++ {
		if r.do("delta"); r.requests[0].Number != number || number == 1 && r.requests[0].Rows() == 0 {
			t.Errorf("delta %d is %+v", number, r.requests[0])
		}
		r.same("TABLE sale", "TABLE visit", "TABLE customer")
	}
	r.source.AssertValue(t, "SELECT count(*) FROM penstock.public__sale__shadow", "0")
	r.contains(fmt.Sprint(r.status().Scans), "public.region is copied", "public.customer has its keys", "public.visit has no key")
	r.identical()
}

func TestALateCommitArrives(t *testing.T) {
	r := newRig(t, shop, "tables: [\"*\"]\ndelta: {tables: {sale: trigger, visit: trigger, region: scan, customer: {timestamp: changed}}}")
	r.do("init")
	_, commit := r.source.Hold(t, trade)
	r.do("delta")
	commit()
	r.do("delta")
	r.same("TABLE sale", "TABLE visit", "TABLE region", "SELECT * FROM customer WHERE id > 1")
	r.target.AssertValue(t, "SELECT min(id) FROM customer", "1") // a timestamp misses the delete, until final
	r.source.Exec(t, "DELETE FROM customer WHERE id = 2; INSERT INTO customer (tenant, email) VALUES (1, '2@example.com')")
	r.do("read", "delta")
	r.at = map[string]func(){"freezing": func() { r.source.Exec(t, "DELETE FROM customer WHERE id = 30") }}
	r.identical()
}

func TestLostCaptureAndSchemaChanges(t *testing.T) {
	r := newRig(t, shop+`CREATE TABLE event (day int, id int, PRIMARY KEY (day, id)) PARTITION BY LIST (day);
		CREATE TABLE event_1 PARTITION OF event FOR VALUES IN (1); CREATE INDEX ON event (id)`, everything)
	r.do("init")
	r.source.Refuses(t, "SELECT penstock.pause_capture('public.sale')", "migration move is open")
	r.source.Refuses(t, "SELECT penstock.remove_load('jobs/move', false)", "migration move is open")
	r.source.Exec(t, `TRUNCATE visit; ALTER TABLE sale DISABLE TRIGGER USER; CREATE INDEX ON region (name);
		CREATE TABLE event_2 PARTITION OF event FOR VALUES IN (2); INSERT INTO event VALUES (1, 1), (2, 1);`+trade)
	r.do("delta")
	r.contains(r.said, "public.visit must be copied again", "public.sale must be copied again")
	r.same("TABLE sale", "TABLE visit", "TABLE event")

	r.source.Exec(t, "ALTER TABLE region ADD area int DEFAULT 3; CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1)")
	r.fails("final", "public.region has a further column area integer", "public.late is new")
	if err := r.project.Generate(t, nil); err != nil {
		t.Fatal(err)
	}
	r.fails("delta", "init` again")
	r.fails("init", "the target differs: public.region lacks column area")
	r.target.Exec(t, "ALTER TABLE region ADD area int DEFAULT 3")
	if r.do("init"); r.requests[0].Inserted != 2 {
		t.Errorf("init copied %d rows", r.requests[0].Inserted)
	}
	r.identical()
}

func TestALoadsPurgeKeepsWhatTheMigrationNeeds(t *testing.T) {
	r := newRig(t, shop, everything)
	other := projecttest.New(t, r.source, map[string]string{"loads/amounts.sql": "SELECT id, amount FROM sale"})
	r.do("init")
	other.Expect(t, load.Full, load.Options{})
	other.Change(t, trade)
	if _, err := load.Remove(t.Context(), other.Pool, []string{"amounts"}, true); err != nil {
		t.Fatal(err)
	}
	if r.do("delta"); r.said != "" {
		t.Error(r.said)
	}
	r.same("TABLE sale")
}

func TestATargetThatWentBackInTimeIsCopiedAgain(t *testing.T) {
	r := newRig(t, shop, everything)
	r.do("init")
	r.target.Exec(t, "CREATE TABLE penstock.saved AS TABLE penstock.job_table")
	r.source.Exec(t, trade)
	r.do("delta")
	r.target.Exec(t, "UPDATE penstock.job_table t SET pointer = s.pointer FROM penstock.saved s WHERE s.name = t.name; DELETE FROM sale")
	r.do("delta")
	r.contains(r.said, "changes were purged that this target lacks")
	r.same("TABLE sale", "TABLE visit")
}

func TestChecksumsFindADifferenceWhileTheSourceIsUp(t *testing.T) {
	r := newRig(t, shop, everything)
	r.do("init")
	for _, damage := range []string{
		"UPDATE sale SET amount = -amount WHERE id = 3", "UPDATE sale SET amount = amount * 1.0 WHERE id = 3",
		"UPDATE sale SET amount = 7 - amount WHERE id IN (3, 4)", "UPDATE sale SET customer = NULL WHERE id = 3",
	} {
		r.target.Exec(t, damage)
		r.fails("final", "public.sale: the checksums differ")
		if strings.Contains(r.said, "freezing") {
			t.Fatal(r.said)
		}
		r.do("delta")
	}
	r.identical()
}

func TestTheSourceIsFrozenUntilUnfreezeOrFailure(t *testing.T) {
	r := newRig(t, shop, mixed)
	r.do("init")
	r.target.Exec(t, "ALTER TABLE region ADD CONSTRAINT short CHECK (length(name) < 3)")
	r.fails("final", "public.region", "short")
	r.contains(r.said, "the source takes writes")
	r.source.Exec(t, trade)
	r.target.Exec(t, "ALTER TABLE region DROP CONSTRAINT short")

	var commit func()
	r.at = map[string]func(){
		"freezing": func() {
			_, commit = r.source.Hold(t, "UPDATE sale SET amount = 0")
			go func() {
				r.source.WaitFor(t, "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')")
				commit()
			}()
		},
		"the downtime is over": func() {
			r.target.AssertValue(t, "SELECT bool_or(convalidated) FROM pg_constraint WHERE conname = 'sale_customer_fkey'", "false")
			r.target.Refuses(t, "INSERT INTO sale OVERRIDING SYSTEM VALUE VALUES (-1, -1)", "sale_customer_fkey")
		},
	}
	r.do("final")
	for _, write := range []string{"INSERT INTO region VALUES (2)", "UPDATE sale SET amount = 1", "DELETE FROM customer", "TRUNCATE visit"} {
		r.source.Refuses(t, write, "is frozen")
		r.source.As(r.source.AdminURL).Refuses(t, "SET session_replication_role = replica; "+write, "is frozen")
	}
	if status := r.status(); status.Phase != migrate.Done || !status.Frozen || len(r.at) > 0 {
		t.Errorf("the status is %+v", status)
	}
	r.identical()
	r.source.Exec(t, trade)
}

func TestAbortLeavesNothingInTheSource(t *testing.T) {
	r := newRig(t, shop, everything)
	r.target.Exec(t, shop+"TRUNCATE customer, sale, visit, region")
	before := r.source.Schema(t) + r.target.Schema(t)
	r.do("init", "abort")
	if r.source.Schema(t)+r.target.Schema(t) != before || r.status().Phase != migrate.NotStarted {
		t.Error("something remains")
	}
	r.fails("init", "--replace")
	r.do("replace")
	r.same("TABLE sale")
}

func TestInitReportsEveryFindingAndChangesNothing(t *testing.T) {
	r := newRig(t, shop+"CREATE TYPE mood AS ENUM ('calm'); CREATE TABLE diary (m mood)", everything)
	stranger, _ := r.source.NewRole(t)
	r.source.As(r.source.AdminURL).Exec(t, "CREATE EXTENSION pageinspect; ALTER TABLE region OWNER TO "+stranger)
	r.source.Exec(t, "ALTER TABLE sale DROP CONSTRAINT sale_pkey")
	r.target.Exec(t, "CREATE TABLE visit (page int, detail json NOT NULL); CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE diary (m mood); INSERT INTO diary VALUES ('sad')")
	r.fails("init", "does not own public.region: GRANT "+stranger, "public.sale lacks the key (id)", "public.visit lacks column page text",
		"NOT NULL on column detail", "public.diary already holds rows", "extension \"pageinspect\"", "type public.mood lacks the label calm")
	for _, db := range []*pgtest.DB{r.source, r.target} {
		db.AssertValue(t, "to_regnamespace('penstock')", "")
	}
	r.target.AssertValue(t, "to_regclass('customer')", "")
}

func TestScopeAndProtectedRows(t *testing.T) {
	const tables = `
		CREATE TABLE account (id serial PRIMARY KEY, tenant int, name text);
		CREATE TABLE task (id int PRIMARY KEY, owner text, account int REFERENCES account ON DELETE CASCADE);
		CREATE TABLE note (owner text);
		CREATE TABLE plain (id int PRIMARY KEY);`
	for _, mode := range []string{"trigger", "scan", "none"} {
		t.Run(mode, func(t *testing.T) {
			r := newRig(t, tables+`INSERT INTO account (tenant) VALUES (1), (1), (2), (1);
				INSERT INTO task VALUES (1, 'ann', 1), (2, 'ops', 1), (3, 'bob', 2), (4, 'ops', 2); INSERT INTO note VALUES ('ann'), ('ops'), ('ops2'); INSERT INTO plain VALUES (1)`,
				fmt.Sprintf("tables: [\"public.*\"]\ndelta: {min_size: 0, tables: {account: %s, task: %[1]s}}\nwhere: {account: tenant = 1}\nprotect: {task: \"owner = 'ops'\", note: \"owner LIKE 'ops%%'\"}", mode))
			r.target.Exec(t, tables+`INSERT INTO account VALUES (100, 2, 'other'), (101, NULL, 'none'), (9, 1, 'stale'); SELECT setval('account_id_seq', 101);
				INSERT INTO task VALUES (3, 'ops', 100), (50, 'ops', 100), (51, 'old', 9); INSERT INTO note VALUES ('ops'), ('old'); INSERT INTO plain VALUES (7);
				CREATE TABLE fired (op text);
				CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO public.fired VALUES (TG_OP); RETURN NULL; END $$;
				CREATE TRIGGER fire AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON account EXECUTE FUNCTION fire();
				CREATE TRIGGER fire AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON plain EXECUTE FUNCTION fire()`)
			const files = "SELECT pg_relation_filenode('%s')"
			accounts, plain := r.target.Value(t, fmt.Sprintf(files, "account")), r.target.Value(t, fmt.Sprintf(files, "plain"))
			r.fails("init", "public.account already holds rows", "public.plain already holds rows")
			r.do("replace")
			r.target.AssertValue(t, fmt.Sprintf("SELECT (%s) = %s AND (%s) <> %s", fmt.Sprintf(files, "account"), accounts, fmt.Sprintf(files, "plain"), plain), "true")
			r.target.Exec(t, "INSERT INTO task VALUES (52, 'ops', 100)")
			r.source.Exec(t, `UPDATE account SET tenant = 3 - tenant WHERE id IN (3, 4); DELETE FROM task WHERE id = 4; UPDATE task SET owner = 'ops' WHERE id = 1;
				UPDATE task SET owner = 'eve' WHERE id = 2; DELETE FROM note WHERE owner = 'ops2'; INSERT INTO note VALUES ('ops3')`)
			r.do("delta", "final")
			r.contains(r.said, "public.task keeps protected rows in place of 1")
			r.target.AssertEqual(t, "account", "VALUES (1, 1, NULL), (2, 1, NULL), (3, 1, NULL), (100, 2, 'other'), (101, NULL, 'none')")
			r.target.AssertEqual(t, "task", "VALUES (1, 'ops', 1), (2, 'eve', 1), (3, 'ops', 100), (50, 'ops', 100), (52, 'ops', 100)")
			r.target.AssertEqual(t, "note", "VALUES ('ann'), ('ops'), ('ops3')")
			r.target.AssertValue(t, "SELECT count(*) FROM fired", "0")
			r.target.Exec(t, "INSERT INTO account (tenant) VALUES (2)")
			r.target.AssertValue(t, "SELECT (max(id), (SELECT count(*) FROM fired), (SELECT convalidated FROM pg_constraint WHERE conname = 'task_account_fkey')) FROM account", "(102,1,t)")
		})
	}
}

func TestM5WritersThatOutpaceTheCatchUpAreNamed(t *testing.T) {
	r := newRig(t, shop, everything)
	r.do("init")
	if err := r.with(func(m *migrate.Migration) error { return m.Until(t.Context(), time.Minute) }); err != nil || len(r.requests) != 1 {
		t.Fatal(err, r.requests)
	}
	err := r.command().run(t.Context(), func(p load.Progress) {
		if p.Step == "finish" {
			r.source.Exec(t, "UPDATE sale SET amount = amount + 1")
		}
	}, func(migrate.Event) {}, func(m *migrate.Migration) error { return m.Until(t.Context(), time.Microsecond) })
	r.contains(fmt.Sprint(err), "the writers outpace the catch-up: they change ", " rows a second, and deltas apply ")
}

func TestCancellingFinalReleasesTheSource(t *testing.T) {
	r := newRig(t, shop, mixed)
	r.do("init")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.at = map[string]func(){"package": cancel}
	if err := r.with(act(ctx, "final")); err == nil || !strings.Contains(r.said, "freezing") {
		t.Fatal(err, r.said)
	}
	r.source.Exec(t, trade)
	r.identical()
}

func TestKillInEachPhaseLosesNothing(t *testing.T) {
	for _, action := range []string{"init", "read", "delta", "final"} {
		t.Run(action, func(t *testing.T) {
			r := newRig(t, shop+"INSERT INTO sale (customer) SELECT 50 FROM generate_series(1, 1000)", mixed)
			if action != "init" {
				r.do("init")
			}
			victim := r.command()
			victim.Action = action
			// Each run finds what the last one left, and gets a step further.
			for victim.Nth = 1; projecttest.WasKilled(t, projecttest.Victim(t, victim).Run()); victim.Nth++ {
				if action != "final" {
					r.source.Exec(t, trade)
				} else if r.status().Phase == migrate.Following {
					r.do("unfreeze")
					r.source.Exec(t, "INSERT INTO visit VALUES ('again'); UPDATE sale SET amount = amount + 1 WHERE id % 50 = 0; UPDATE region SET name = name || '.'")
				}
			}
			if victim.Nth < 4 {
				t.Errorf("it was killed at only %d steps", victim.Nth-1)
			}
			r.identical()
		})
	}
}

func TestInitGoesOnWithTheTablesThatHadNotFinished(t *testing.T) {
	r := newRig(t, shop, everything)
	r.target.Exec(t, "CREATE TABLE region (id int PRIMARY KEY, name text CONSTRAINT short CHECK (length(name) < 3))")
	r.fails("init", "public.region")
	copied := slices.DeleteFunc(r.status().Tables, func(table migrate.TableStatus) bool { return table.State != "following" })
	r.target.Exec(t, "ALTER TABLE region DROP CONSTRAINT short")
	var rows int64
	for _, table := range copied {
		rows += table.Rows
	}
	if r.do("init"); len(copied) == 0 || r.requests[0].Inserted != 591-rows {
		t.Errorf("after %+v, init copied %d rows", copied, r.requests[0].Inserted)
	}
	r.source.Exec(t, trade)
	r.identical()
}
