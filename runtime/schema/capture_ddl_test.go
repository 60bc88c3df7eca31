package schema_test

import (
	"fmt"
	"strings"
	"testing"
)

// bareWrites names no column but id, so it runs whatever became of the others.
const bareWrites = `INSERT INTO item (id) VALUES (600); INSERT INTO item (id) VALUES (601), (602), (603);
	UPDATE item SET id = 604 WHERE id = 600; UPDATE item SET id = id + 10 WHERE id >= 600;
	DELETE FROM item WHERE id = 614; DELETE FROM item WHERE id > 611; DELETE FROM item WHERE id = 611;`

// C10.
func TestCaptureIsUndisturbedByUnrelatedChanges(t *testing.T) {
	eachShape(t, func(_ *testing.T, c *consumer) {
		writer := c.session(everyWrite)
		for _, ddl := range []string{
			"ALTER TABLE item ADD other int DEFAULT 1", "ALTER TABLE item ALTER other TYPE text",
			"ALTER TABLE item RENAME other TO another", "ALTER TABLE item DROP another",
			"CREATE INDEX ON item (note)", "VACUUM (FULL, ANALYZE) item", "VACUUM FREEZE", "GRANT SELECT ON item TO PUBLIC", c.script(),
		} {
			c.Exec(c.t, ddl)
			c.run(writer, everyWrite)
			c.follows("")
		}
	})
}

// The writer's session outlives each change, and so do the plans that it has cached.
func TestCaptureSurvivesChangesToItsColumns(t *testing.T) {
	for name, change := range map[string]struct{ do, undo string }{
		"renamed":   {"ALTER TABLE item RENAME note TO remark", "ALTER TABLE item RENAME remark TO note"},
		"dropped":   {"ALTER TABLE item DROP amount", "ALTER TABLE item ADD IF NOT EXISTS amount numeric DEFAULT 7"},
		"retyped":   {"ALTER TABLE item ALTER amount TYPE date USING '2026-01-02'", ""},
		"an array":  {"ALTER TABLE item ALTER amount TYPE text[] USING ARRAY[amount]", ""},
		"rewritten": {"ALTER TABLE item ALTER amount TYPE numeric USING amount * 2", ""},
		"exchanged": {"ALTER TABLE item RENAME note TO x; ALTER TABLE item RENAME amount TO note; ALTER TABLE item RENAME x TO amount", ""},
	} {
		t.Run(name, func(t *testing.T) {
			eachShape(t, func(t *testing.T, c *consumer) {
				writer := c.session(everyWrite)
				c.Exec(t, change.do)
				c.run(writer, bareWrites)
				c.Exec(t, bareWrites)
				c.distrusts(change.undo)
				c.recovers(bareWrites)
				c.run(writer, bareWrites+"UPDATE item SET id = id + 1000")
				c.follows("")
			})
		})
	}
}

func TestCaptureNamesAMissingColumn(t *testing.T) {
	c := newItemConsumer(t, plainItems)
	c.Exec(t, "ALTER TABLE item DROP note")
	if _, err := c.conn.Exec(t.Context(), c.script()); err == nil || !strings.Contains(err.Error(), "public.item has no stored column note") {
		t.Fatalf("the repair returned %v", err)
	}
}

func TestCaptureNoticesGaps(t *testing.T) {
	for name, ddl := range map[string]string{
		"triggers off for a while": "ALTER TABLE item DISABLE TRIGGER USER; DELETE FROM item WHERE id = 1; ALTER TABLE item ENABLE TRIGGER USER",
		"trigger dropped":          "DROP TRIGGER SHADOW__row ON item",
		"function dropped":         "DROP FUNCTION penstock.SHADOW__capture CASCADE",
		"function replaced":        "CREATE OR REPLACE FUNCTION penstock.SHADOW__capture() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'",
		"shadow dropped":           "DROP TABLE penstock.SHADOW",
		"shadow truncated":         "DELETE FROM item WHERE id = 1; TRUNCATE penstock.SHADOW",
		"table replaced":           "ALTER TABLE item RENAME TO former; CREATE TABLE item (LIKE former); INSERT INTO item TABLE former",
		"table dropped":            "DROP TABLE item CASCADE;" + plainItems,
	} {
		t.Run(name, func(t *testing.T) {
			eachShape(t, func(t *testing.T, c *consumer) {
				writer := c.session(everyWrite)
				c.Exec(t, strings.ReplaceAll(ddl, "SHADOW", c.Shadow))
				c.run(writer, everyWrite)
				c.distrusts(everyWrite)
				c.recovers(everyWrite)
				c.run(writer, everyWrite)
				c.follows("")
				c.want(c.conn, "SELECT count(*) FROM pg_trigger WHERE tgrelid = to_regclass('former')", "0")
			})
		})
	}
}

func TestCaptureNoticesChangedTypes(t *testing.T) {
	r := newRig(t)
	r.Exec(t, `CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE diary AS (moods mood[]);
		CREATE TABLE item (d diary); INSERT INTO item VALUES ('({sad})')`)
	c := r.consume("copy", "public.item", "d")
	c.distrusts("ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'")
	c.distrusts("ALTER TYPE diary ADD ATTRIBUTE day date")
	c.follows("INSERT INTO item VALUES ('({blue},2026-01-02)')")
}

// C6.
func TestCaptureWritesToLeaves(t *testing.T) {
	c := newItemConsumer(t, partitionedItems)
	c.follows("INSERT INTO high (id, note, amount) VALUES (100, 'a', 1), (101, 'b', 2); UPDATE low SET note = 'x'")
	c.follows("UPDATE rest SET id = id + 200; DELETE FROM high WHERE id = 300")
	c.distrusts("TRUNCATE low")
	c.distrusts("TRUNCATE rest")

	leaf := c.consume("leaf", "public.high", "id", "amount")
	c.follows(itemRows + "UPDATE item SET id = id + 100 WHERE id > 15")
	leaf.follows("")
	leaf.follows("UPDATE item SET id = id - 50 WHERE id > 118")
	leaf.distrusts("TRUNCATE item")
}

func TestCaptureNoticesAChangedTree(t *testing.T) {
	const (
		bounds  = " FOR VALUES FROM (1000000) TO (MAXVALUE);"
		outside = "CREATE TABLE late (LIKE item); INSERT INTO late VALUES (1000000, 'late', 1);"
	)
	for name, change := range map[string]struct{ shape, ddl, write string }{
		"created":  {partitionedItems, "CREATE TABLE late PARTITION OF item" + bounds, "INSERT INTO late VALUES (1000001)"},
		"attached": {partitionedItems, outside + "ALTER TABLE item ATTACH PARTITION late" + bounds, "DELETE FROM late"},
		"detached": {partitionedItems, "ALTER TABLE item DETACH PARTITION low", "DELETE FROM low; TRUNCATE low"},
		"dropped":  {partitionedItems, "DROP TABLE low", ""},
		"away and back": {partitionedItems, `ALTER TABLE item DETACH PARTITION low; DELETE FROM low;
			ALTER TABLE item ATTACH PARTITION low FOR VALUES FROM (MINVALUE) TO (10)`, "INSERT INTO low VALUES (1)"},
		"detached concurrently": {partitionedItems, "ALTER TABLE item DETACH PARTITION low CONCURRENTLY", "DELETE FROM low"},
		"first heir":            {plainItems, outside + "ALTER TABLE late INHERIT item", "UPDATE late SET amount = 2"},
		"last heir gone":        {inheritedItems, "ALTER TABLE heir NO INHERIT item", "DELETE FROM heir"},
		"became a leaf": {plainItems, "CREATE TABLE above (LIKE item) PARTITION BY RANGE (id); ALTER TABLE above ATTACH PARTITION item DEFAULT",
			"UPDATE above SET amount = 0"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newItemConsumer(t, change.shape)
			c.Exec(t, change.ddl)
			c.distrusts(everyWrite)
			c.recovers(everyWrite + change.write)
		})
	}
}

func TestCaptureNoticesRelativesThatCameAndWent(t *testing.T) {
	for name, sql := range map[string]string{
		"heir": "CREATE TABLE heir () INHERITS (item); INSERT INTO heir VALUES (99); DELETE FROM item WHERE id > 19; DROP TABLE heir",
		"parent": `CREATE TABLE above (LIKE item) PARTITION BY RANGE (id); ALTER TABLE above ATTACH PARTITION item DEFAULT;
			DELETE FROM above WHERE id = 1; ALTER TABLE above DETACH PARTITION item`,
		"ancestor": `CREATE TABLE above (LIKE item); ALTER TABLE item INHERIT above;
			DELETE FROM above WHERE id = 1; ALTER TABLE item NO INHERIT above`,
	} {
		t.Run(name, func(t *testing.T) { newItemConsumer(t, plainItems).distrusts(sql) })
	}
	t.Run("leaf", func(t *testing.T) {
		newItemConsumer(t, partitionedItems).distrusts(`CREATE TABLE late PARTITION OF item DEFAULT;
			INSERT INTO item VALUES (2000000); DROP TABLE late`)
	})
}

func TestAForeignLeafTakesWritesAndIsNeverTrusted(t *testing.T) {
	c := newItemConsumer(t, `CREATE TABLE item (id int, note text, amount numeric) PARTITION BY RANGE (id);
		CREATE TABLE near PARTITION OF item FOR VALUES FROM (0) TO (100); CREATE TABLE elsewhere (LIKE item);`)
	config := c.conn.Config()
	c.As(c.AdminURL).Exec(t, fmt.Sprintf(`CREATE EXTENSION postgres_fdw;
		CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%d', dbname '%s');
		CREATE USER MAPPING FOR PUBLIC SERVER self OPTIONS (user '%[4]s', password_required 'false');
		GRANT USAGE ON FOREIGN SERVER self TO %[4]s`, config.Host, config.Port, c.Name, c.Role))
	c.distrusts("CREATE FOREIGN TABLE far PARTITION OF item DEFAULT SERVER self OPTIONS (table_name 'elsewhere');" + everyWrite)
	c.install()
	c.distrusts(everyWrite)
	c.distrusts("INSERT INTO elsewhere VALUES (700)")
}

func TestALeafAttachedDuringAReadIsRefused(t *testing.T) {
	for shape, c := range map[string]struct{ ddl, attach string }{
		"partitioned": {partitionedItems, "ALTER TABLE item ATTACH PARTITION late DEFAULT"},
		"inherited":   {plainItems, "ALTER TABLE late INHERIT item"},
	} {
		t.Run(shape, func(t *testing.T) {
			r := newItemConsumer(t, c.ddl)
			reader := r.session("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM item")
			r.Exec(t, "CREATE TABLE late (LIKE item);"+c.attach)
			_, err := reader.Exec(t.Context(), "SELECT penstock.assert_tree_unchanged('public.item')")
			if err == nil || !strings.Contains(err.Error(), "a table joined or left public.item") {
				t.Fatalf("got %v", err)
			}
		})
	}
}
