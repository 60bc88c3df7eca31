package load_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-sql/penstock/runtime/load"
	"github.com/penstock-sql/penstock/runtime/pgtest"
)

func TestC1LateCommit(t *testing.T) {
	p := loadedShop(t)
	commit := hold(t, p.DB, "UPDATE sale SET quantity = 99 WHERE id = 7; DELETE FROM product WHERE id = 5")
	p.Change(t, trade)
	p.Change(t, trade)
	commit()
	p.Expect(t, load.Delta, plainly)
}

func TestC2WritersDuringDeltasAndPurges(t *testing.T) {
	p := loadedShop(t)
	var ended atomic.Bool
	var writers errgroup.Group
	const count = 4
	for writer := range count {
		conn, random := p.DB.Connect(t), rand.New(rand.NewPCG(2, uint64(writer)))
		writers.Go(func() (err error) {
			for err == nil && !ended.Load() {
				// Each writer has rows of its own, so that they cannot deadlock.
				id := func() int { return random.IntN(300)*count + writer }
				_, err = conn.Exec(t.Context(), fmt.Sprintf(`BEGIN;
					UPDATE sale SET quantity = quantity + 1, product = product %% 12 + 1 WHERE id = %d;
					SAVEPOINT undone; DELETE FROM sale WHERE id = %d; ROLLBACK TO undone;
					SAVEPOINT kept; INSERT INTO sale VALUES (%d, 1, 1) ON CONFLICT DO NOTHING; RELEASE kept;
					DELETE FROM sale WHERE id = %d; UPDATE product SET category = 'c' || %d WHERE id = %d;
					SELECT pg_sleep(0.01); %s`,
					id(), id(), id(), id(), random.IntN(5), writer+1, []string{"COMMIT", "COMMIT", "ROLLBACK"}[random.IntN(3)]))
			}
			return err
		})
	}
	for round := range 12 {
		for _, request := range p.Run(t, load.Options{Mode: modes[round%len(modes)]}) {
			if request.Kind != load.Delta {
				t.Errorf("%s was rebuilt, which would hide a loss: %s", request.Name, request.Reason)
			}
		}
	}
	ended.Store(true)
	check(t, writers.Wait())
	p.Expect(t, load.Delta, plainly)
}

func TestC3WriterOpenDuringTheFirstRun(t *testing.T) {
	p := generated(t, shopSetup, shopFiles(""))
	before := hold(t, p.DB, "INSERT INTO sale VALUES (2001, 1, 50)")
	first := start(t, p, only("rows"))
	awaitBlocked(t, p, 1)
	before()
	check(t, first())
	p.AssertExact(t, "rows")

	finish := startUntil(t, p, only("sums"), "open")
	during := hold(t, p.DB, "INSERT INTO sale VALUES (2002, 1, 60)")
	check(t, finish())
	during()
	p.Expect(t, load.Delta, only("rows", "sums"))
}

func TestC4EveryKindOfWrite(t *testing.T) {
	p := loadedShop(t)
	p.DB.Exec(t, "ALTER TABLE sale ADD FOREIGN KEY (product) REFERENCES product ON DELETE CASCADE ON UPDATE CASCADE NOT VALID")
	for _, sql := range []string{
		"DELETE FROM sale WHERE id < 20",
		"UPDATE sale SET id = -id WHERE id % 50 = 0",
		"DELETE FROM sale WHERE id = 21; INSERT INTO sale VALUES (21, 4, 80)",
		"WITH gone AS (DELETE FROM sale WHERE id = 25 RETURNING *) INSERT INTO sale TABLE gone",
		`MERGE INTO sale USING (VALUES (30), (31), (3000)) v (id) ON sale.id = v.id WHEN MATCHED AND v.id = 30 THEN DELETE
		 WHEN MATCHED THEN UPDATE SET quantity = 70 WHEN NOT MATCHED THEN INSERT VALUES (v.id, 1, 71)`,
		"INSERT INTO sale VALUES (32, 1, 90), (3001, 2, 91) ON CONFLICT (id) DO UPDATE SET quantity = excluded.quantity",
		"UPDATE product SET id = 20 WHERE id = 3",
		"DELETE FROM product WHERE id = 4",
	} {
		t.Log(sql)
		p.Change(t, sql)
	}
	_, err := p.DB.Connect(t).PgConn().CopyFrom(t.Context(), strings.NewReader("4000\t1\t95\t\\N\n4001\t2\t96\ta\\tb\n"), "COPY sale FROM STDIN")
	check(t, err)
	p.Expect(t, load.Delta, plainly)
}

func TestC5TruncateAndReplicaRole(t *testing.T) {
	p := loadedShop(t)
	p.DB.As(p.DB.AdminURL).Exec(t, "SET session_replication_role = replica;"+trade)
	p.Expect(t, load.Delta, plainly)
	p.DB.Exec(t, "TRUNCATE product")
	p.Expect(t, load.Full, plainly)
	p.DB.As(p.DB.AdminURL).Exec(t, "SET session_replication_role = replica; TRUNCATE sale;"+shopRows)
	p.Expect(t, load.Full, plainly)
	p.Change(t, trade)
}

func TestC5SourceFilledByLogicalReplication(t *testing.T) {
	p := loaded(t, productTable+plainSale, shopFiles(""))
	origin, admin := pgtest.New(t), p.DB.As(p.DB.AdminURL)
	origin.Exec(t, shopSetup+"CREATE PUBLICATION shop FOR TABLE product, sale")
	origin.As(origin.AdminURL).Exec(t, "SELECT pg_create_logical_replication_slot('shop', 'pgoutput')")
	admin.Exec(t, "CREATE SUBSCRIPTION shop CONNECTION '"+origin.AdminURL+"' PUBLICATION shop WITH (create_slot = off)")
	t.Cleanup(func() { admin.Exec(t, "DROP SUBSCRIPTION shop") })
	p.DB.WaitFor(t, "SELECT count(*) = 2 FROM pg_subscription_rel WHERE srsubstate IN ('s', 'r')")
	p.Expect(t, load.Delta, plainly)
	origin.Exec(t, trade)
	p.DB.WaitFor(t, "EXISTS (SELECT FROM sale WHERE id = 1001)")
	p.Expect(t, load.Delta, plainly)
}

func TestC6Partitions(t *testing.T) {
	p := loaded(t, productTable+partedSale+shopRows, shopFiles(""))
	p.Change(t, "UPDATE sale_low SET quantity = 50 WHERE id = 3; INSERT INTO sale_high VALUES (5000, 1, 60)")
	p.Change(t, "UPDATE sale SET id = id + 2000 WHERE id < 30")
	for _, sql := range []string{
		"CREATE TABLE sale_new PARTITION OF sale FOR VALUES FROM (100000) TO (200000); INSERT INTO sale_new VALUES (100001, 1, 70)",
		"TRUNCATE sale_new; INSERT INTO sale_new VALUES (100002, 1, 75)",
		"ALTER TABLE sale DETACH PARTITION sale_new; INSERT INTO sale_new VALUES (100500, 2, 80)",
		"ALTER TABLE sale ATTACH PARTITION sale_new FOR VALUES FROM (100000) TO (200000)",
		"DROP TABLE sale_new",
	} {
		t.Log(sql)
		p.DB.Exec(t, sql)
		p.Expect(t, "", plainly)
		p.Change(t, trade)
	}
}

func TestC6PartitionAttachedDuringARequest(t *testing.T) {
	t.Parallel()
	inEachWay(t, func(t *testing.T, o load.Options) {
		p := loaded(t, productTable+partedSale+shopRows, shopFiles("", "sums"))
		p.DB.Exec(t, trade+"CREATE TABLE late "+saleColumns+"; INSERT INTO late VALUES (100001, 2, 70)")
		finish := startUntil(t, p, o, "package")
		p.DB.Exec(t, "ALTER TABLE sale ATTACH PARTITION late FOR VALUES FROM (100000) TO (200000)")
		check(t, finish())
		p.Expect(t, "", plainly)
		p.Change(t, trade)
	})
}

func TestC7WriterWithoutRights(t *testing.T) {
	p := loadedShop(t)
	writer, url := p.DB.NewRole(t)
	p.DB.Exec(t, "GRANT ALL ON product, sale TO "+writer+"; CREATE SCHEMA own; GRANT ALL ON SCHEMA own TO "+writer)
	conn := p.DB.As(url).Connect(t)
	exec(t, conn, `CREATE FUNCTION own.pg_current_xact_id() RETURNS xid8 LANGUAGE sql RETURN '3'::xid8;
		CREATE FUNCTION own.clock_timestamp() RETURNS timestamptz LANGUAGE plpgsql AS $$ BEGIN RAISE 'capture called it'; END $$;
		CREATE TEMP TABLE new_rows (); SET search_path = own, public, pg_catalog;`+trade)
	if _, err := conn.Exec(t.Context(), "TABLE penstock.load"); err == nil {
		t.Error("the writer can read Penstock's tables")
	}
	p.Expect(t, load.Delta, plainly)
}

func TestC8ColumnsNamedLikeOurs(t *testing.T) {
	names := strings.Fields(`sign sign_ xid op rel images logged_at image copy logged wanted old new target source unit units
		number total classes class stale difference inserted updated deleted request id rows count side`)
	columns := strings.Join(names, ", ")
	each := func(format string) string {
		parts := make([]string, len(names))
		for i, name := range names {
			parts[i] = fmt.Sprintf(format, name)
		}
		return strings.Join(parts, ", ")
	}
	p := loaded(t, "CREATE TABLE t (k int PRIMARY KEY, "+each("%s numeric DEFAULT floor(random() * 3)")+"); INSERT INTO t SELECT generate_series(1, 30)", files{
		"loads/keyed.sql":   "SELECT * FROM t",
		"loads/keyless.sql": "SELECT " + columns + " FROM t",
		"loads/by_all.sql":  "SELECT " + columns + ", count(*) AS n, sum(k) FROM t GROUP BY " + columns,
		"loads/of_all.sql":  "SELECT k % 3 AS g, " + each("sum(%s) AS %[1]s") + " FROM t GROUP BY 1",
		"loads/most.sql":    "SELECT " + columns + ", max(k) FROM t GROUP BY " + columns,
		"loads/first.sql":   "SELECT " + columns + " FROM t ORDER BY k LIMIT 20",
	})
	p.Change(t, "UPDATE t SET "+each("%s = %[1]s + 0.5")+" WHERE k < 9; DELETE FROM t WHERE k = 10; INSERT INTO t VALUES (31)")
	assertVerified(t, p)
	// A foreign key makes a rebuild write the difference in place.
	p.DB.Exec(t, "CREATE TABLE child (k int REFERENCES mart.keyed (k)); DELETE FROM t WHERE k = 11")
	p.Expect(t, load.Full, load.Options{Full: true})
}

func assertVerified(t *testing.T, p *project) {
	t.Helper()
	verifications, err := load.Verify(t.Context(), p.Pool, p.Gen, plainly)
	check(t, err)
	for _, v := range verifications {
		if !v.Equal || v.Pending || v.Error != "" {
			t.Errorf("verify says %+v", v)
		}
	}
}

func TestC9StoppedConsumerAndLongSnapshot(t *testing.T) {
	p := loadedShop(t, "rows", "sums")
	endSnapshot := hold(t, p.DB, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id() FROM mart.rows")
	for range 5 {
		p.DB.Exec(t, trade)
		p.Expect(t, load.Delta, only("rows"))
	}
	p.DB.AssertValue(t, "SELECT sum(images) FROM penstock.backlog('rows')", "0")
	p.DB.AssertValue(t, "SELECT sum(images) FROM penstock.backlog('sums')", "1020")
	p.Expect(t, load.Delta, only("sums"))
	if left := shadowRows(t, p, "public.sale"); left != "0" {
		t.Errorf("%s consumed rows were not purged", left)
	}
	endSnapshot()
	p.Change(t, trade)
}

func TestC10SchemaChanges(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, ddl, write, cause, undo string }{
		{name: "column added", ddl: "ALTER TABLE sale ADD extra int DEFAULT random() * 9"},
		{name: "unread column dropped", ddl: "ALTER TABLE sale ADD extra int; ALTER TABLE sale DROP extra"},
		{name: "rewritten", ddl: "ALTER TABLE sale ALTER quantity TYPE int USING quantity + 1"},
		{name: "column replaced", ddl: "ALTER TABLE sale DROP note, ADD note text DEFAULT 'new'"},
		{name: "table replaced", ddl: "ALTER TABLE sale RENAME TO old; CREATE TABLE sale (LIKE old INCLUDING ALL); INSERT INTO sale SELECT * FROM old WHERE id > 9"},
		{name: "triggers disabled", ddl: "ALTER TABLE sale DISABLE TRIGGER USER"},
		{name: "column renamed", ddl: "ALTER TABLE sale RENAME note TO remark", cause: "note", undo: "ALTER TABLE sale RENAME remark TO note"},
		{name: "column retyped", ddl: "ALTER TABLE sale ALTER quantity TYPE numeric", cause: "was integer, and is numeric", undo: "ALTER TABLE sale ALTER quantity TYPE int"},
		{name: "column dropped", ddl: "ALTER TABLE sale DROP note", cause: "note", undo: "ALTER TABLE sale ADD note text"},
		{name: "table renamed", ddl: "ALTER TABLE sale RENAME TO sold", write: "DELETE FROM sold WHERE id = 5", cause: "public.sale does not exist", undo: "ALTER TABLE sold RENAME TO sale"},
		{name: "table dropped", ddl: "DROP TABLE product", write: "DELETE FROM sale WHERE id = 5", cause: "public.product does not exist", undo: productTable},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := loadedShop(t, "rows", "sums")
			p.DB.Exec(t, trade+c.ddl)
			if c.write == "" {
				c.write = trade
			}
			p.DB.Exec(t, c.write)
			if c.cause != "" {
				p.Stops(t, only("rows"), c.cause)
				p.DB.Exec(t, c.undo)
			}
			p.Expect(t, "", plainly)
			p.Change(t, trade)
		})
	}
}
