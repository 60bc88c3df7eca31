package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/pgtest"
)

// everyWrite uses each operation on one row and on several, and can be repeated.
const everyWrite = `INSERT INTO item (id) VALUES (500); INSERT INTO item (id) VALUES (501), (502), (503);
	UPDATE item SET id = 504 WHERE id = 500; UPDATE item SET id = id + 10 WHERE id >= 500;
	UPDATE item SET note = left(md5(note), 4);
	DELETE FROM item WHERE id = 514; DELETE FROM item WHERE id >= 500;`

// C4.
func TestCaptureEveryKindOfWrite(t *testing.T) {
	eachShape(t, func(t *testing.T, c *consumer) {
		for _, sql := range []string{
			everyWrite,
			"INSERT INTO item VALUES (21, NULL, NULL)",
			"UPDATE item SET amount = amount * 1.0 WHERE id = 1",
			"UPDATE item SET id = id + 200 WHERE id IN (2, 12)",
			"UPDATE item SET note = 'none' WHERE false; DELETE FROM item WHERE false; INSERT INTO item SELECT 1 WHERE false",
			"DELETE FROM item WHERE id = 3; INSERT INTO item VALUES (3, 'again', 3)",
			"INSERT INTO item VALUES (4, 'a', 0), (30, 'b', 0) ON CONFLICT (id) DO UPDATE SET note = excluded.note",
			"INSERT INTO item VALUES (4, 'a', 0), (31, 'b', 0) ON CONFLICT DO NOTHING",
			`MERGE INTO item USING (VALUES (5), (6), (7), (40), (400)) v (id) ON item.id = v.id
			 WHEN MATCHED AND v.id = 5 THEN DELETE WHEN MATCHED THEN UPDATE SET id = v.id + 300
			 WHEN NOT MATCHED THEN INSERT VALUES (v.id, 'merged', 0)`,
			`WITH d AS (DELETE FROM item WHERE id IN (8, 9) RETURNING *), u AS (UPDATE item SET note = 'u' WHERE id = 10)
			 INSERT INTO item SELECT id + 50, note, amount FROM d`,
			"BEGIN; DELETE FROM item WHERE id = 11; SAVEPOINT s; DELETE FROM item; ROLLBACK TO s; UPDATE item SET amount = 0; COMMIT",
			"BEGIN; DELETE FROM item; ROLLBACK",
			"INSERT INTO item SELECT g, md5(g::text), g FROM generate_series(1000, 31000) g; UPDATE item SET amount = -amount",
			"DELETE FROM item",
		} {
			c.follows(sql)
		}
		if _, err := c.conn.CopyFrom(t.Context(), pgx.Identifier{"item"}, []string{"id"}, pgx.CopyFromRows([][]any{{1}, {50}, {500}})); err != nil {
			t.Fatal(err)
		}
		c.wantImages("3")
		c.follows("")
		c.wantImages("0")
	})
}

func TestCaptureWritesMadeByConstraintsAndTriggers(t *testing.T) {
	eachShape(t, func(_ *testing.T, c *consumer) {
		c.follows(`CREATE TABLE owner AS SELECT DISTINCT id FROM item; ALTER TABLE owner ADD PRIMARY KEY (id);
			ALTER TABLE item ADD FOREIGN KEY (id) REFERENCES owner ON DELETE CASCADE ON UPDATE CASCADE`)
		c.follows("DELETE FROM owner WHERE id IN (1, 2, 11); UPDATE owner SET id = id + 100 WHERE id IN (3, 4, 12)")
		c.follows(`CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			  IF TG_WHEN = 'AFTER' THEN UPDATE item SET amount = 0 WHERE id = NEW.id; END IF;
			  NEW.note := upper(NEW.note);
			  RETURN CASE WHEN NEW.id <> 6 THEN NEW END;
			END $$;
			CREATE TRIGGER a BEFORE UPDATE ON item FOR EACH ROW EXECUTE FUNCTION stamp();
			CREATE TRIGGER b AFTER UPDATE OF note ON item FOR EACH ROW EXECUTE FUNCTION stamp();
			UPDATE item SET note = note || 'x'`)
	})
}

func TestCaptureCascadeWithinOneTable(t *testing.T) {
	r := newRig(t)
	r.Exec(t, `CREATE TABLE node (id int PRIMARY KEY, parent int REFERENCES node ON DELETE CASCADE ON UPDATE CASCADE,
		  friend int REFERENCES node ON DELETE SET NULL ON UPDATE CASCADE);
		INSERT INTO node SELECT g, nullif(g / 2, 0), 32 - g FROM generate_series(1, 31) g`)
	c := r.consume("copy", "public.node", "id", "parent", "friend")
	c.follows("UPDATE node SET id = id + 100 WHERE id < 4")
	c.follows("DELETE FROM node WHERE id = 102")
}

func TestCaptureKeylessTable(t *testing.T) {
	c := newItemConsumer(t, "CREATE TABLE item (id int, note text, amount numeric);")
	c.follows("INSERT INTO item TABLE item; INSERT INTO item DEFAULT VALUES; INSERT INTO item DEFAULT VALUES")
	c.follows("DELETE FROM item WHERE ctid = (SELECT min(ctid) FROM item WHERE id IS NULL)")
	c.follows("UPDATE item SET note = NULL")
}

func TestCaptureOfNoColumnsCountsRows(t *testing.T) {
	for shape, ddl := range map[string]string{"plain": plainItems, "partitioned": partitionedItems} {
		t.Run(shape, func(t *testing.T) {
			r := newRig(t)
			r.Exec(t, ddl)
			c := r.consume("count", "public.item")
			c.follows(itemRows + everyWrite)
			c.follows("DELETE FROM item WHERE id = 1")
			c.follows("DELETE FROM item WHERE id > 5")
		})
	}
}

// C8, T1.
func TestCaptureAwkwardNames(t *testing.T) {
	names := []string{"sign", "sign_", "xid", "op", "rel", "images", "logged_at", "batch", "image", "tg_relid", "r", "old", "new", "found", "many",
		"readable", "chunk", "part", "c1", "tg_op", "old_rows", "select", `a "%s" $$ $body$ '\`, "new\nline", strings.Repeat("é", 31) + "x"}
	var definitions []string
	for i, name := range names {
		definitions = append(definitions, fmt.Sprintf("%s int DEFAULT %d", pgx.Identifier{name}.Sanitize(), i))
	}
	const source = `"My $$ Schema"."it's ""%I"""`
	for shape, ddl := range map[string]string{"plain": "", "inherited": "CREATE TABLE heir () INHERITS (" + source + ")"} {
		t.Run(shape, func(t *testing.T) {
			r := newRig(t)
			r.Exec(t, `CREATE SCHEMA "My $$ Schema"; CREATE TABLE `+source+" ("+strings.Join(definitions, ", ")+");"+ddl)
			c := r.consume("copy", source, names...)
			for _, sql := range []string{"INSERT INTO %s DEFAULT VALUES", "UPDATE %s SET xid = -1",
				"INSERT INTO %s (sign) VALUES (5), (6)", "UPDATE %s SET sign = sign + 1", "DELETE FROM %s"} {
				c.follows(fmt.Sprintf(sql, source))
			}
		})
	}
}

// D7, M1.
func TestCaptureIgnoresTheWritersSettings(t *testing.T) {
	for kind, value := range map[string]string{
		"date": "0044-03-15 BC", "timestamp": "2026-02-03 04:05:06.789", "timestamptz": "2026-02-03 04:05+01",
		"interval": "-1 day +2 hours", "float8": "0.1234567890123456", "real": "1.2345678", "bytea": `\x00ff`,
		"numeric": "NaN", "json": `{"b":  1, "b": 2}`, "point": "(0.1234567890123456,2)", "int[]": "[0:1][1:1]={{1},{NULL}}",
		"tstzrange": "[2026-02-03 04:05+01,infinity)", "date[]": "{2026-02-03}", "text": `NULL, "{\}`,
		"pair": "(2026-02-03,)", "regclass": "pg_class",
	} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t)
			r.Exec(t, fmt.Sprintf(`CREATE TYPE pair AS (a date, b int); CREATE TABLE item (v %s DEFAULT '%s');
				CREATE TABLE tree (LIKE item INCLUDING DEFAULTS); CREATE TABLE heir () INHERITS (tree)`, kind, value))
			for _, table := range []string{"item", "tree"} {
				r.consume(table, "public."+table, "v").follows(fmt.Sprintf(`SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Kolkata';
					SET IntervalStyle = sql_standard; SET extra_float_digits = -5; SET bytea_output = escape; SET quote_all_identifiers = on;
					INSERT INTO %[1]s DEFAULT VALUES; INSERT INTO %[1]s VALUES (DEFAULT), (NULL);
					SET array_nulls = off; INSERT INTO %[1]s VALUES (NULL)`, table))
			}
		})
	}
}

func TestCaptureLosesNothingToACast(t *testing.T) {
	for shape, ddl := range map[string]string{"plain": "", "inherited": "CREATE TABLE heir () INHERITS (item)"} {
		t.Run(shape, func(t *testing.T) {
			r := newRig(t)
			r.Exec(t, `CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE FUNCTION vague(mood) RETURNS text RETURN 'so-so';
				CREATE CAST (mood AS text) WITH FUNCTION vague; CREATE TABLE item (m mood, code bpchar);`+ddl)
			c := r.consume("copy", "public.item", "m", "code")
			r.Exec(t, "INSERT INTO item VALUES ('sad', 'a '); INSERT INTO item VALUES ('glad', 'b  '), (NULL, NULL)")
			r.AssertEqual(t, "(SELECT m, code FROM penstock."+c.Shadow+", unnest(batch))", "VALUES ('sad', 'a '), ('glad', 'b  '), (NULL, NULL)")
		})
	}
}

func TestCaptureCutsLargeValuesIntoChunks(t *testing.T) {
	c := newItemConsumer(t, plainItems)
	c.Exec(t, "ALTER TABLE item ALTER note SET STORAGE EXTERNAL") // or its values would be logged compressed
	c.catchUp()
	c.Exec(t, "UPDATE item SET note = repeat('x', 3000000) WHERE id <= 8")
	c.want(c.conn, "SELECT max(pg_column_size(batch)) < 7000000 FROM penstock."+c.Shadow, "true")
	c.follows("UPDATE item SET amount = 0")
}

// C7.
func TestCaptureAsksNothingOfTheWriter(t *testing.T) {
	eachShape(t, func(t *testing.T, c *consumer) {
		writer, url := c.NewRole(t)
		c.Exec(t, fmt.Sprintf("GRANT ALL ON item TO %[1]s; CREATE SCHEMA own; GRANT ALL ON SCHEMA own TO %[1]s", writer))
		c.As(url).Exec(t, fmt.Sprintf(`
			CREATE FUNCTION own.pg_current_xact_id() RETURNS xid8 RETURN '3'::xid8;
			CREATE FUNCTION own.octet_length(text) RETURNS int LANGUAGE plpgsql AS 'BEGIN RAISE ''ran''; END';
			CREATE TEMP TABLE %s (); CREATE TEMP TABLE new_rows (); CREATE TEMP TABLE pg_inherits (); CREATE DOMAIN pg_temp.text AS int;
			SET search_path = own, pg_temp, public, pg_catalog;
			INSERT INTO item (id) VALUES (50), (51); UPDATE item SET amount = 0; DELETE FROM item WHERE id = 1`, c.Shadow))
		c.follows("")
		c.want(c.conn, fmt.Sprintf(`SELECT has_table_privilege('%[1]s', 'penstock.' || shadow, 'SELECT, INSERT, DELETE')
			OR has_function_privilege('%[1]s', 'penstock.' || trigger_function || '()', 'EXECUTE') FROM penstock.source`, writer), "false")
	})
}

// C5.
func TestCaptureTruncate(t *testing.T) {
	eachShape(t, func(_ *testing.T, c *consumer) {
		c.follows("BEGIN; TRUNCATE item; ROLLBACK")
		c.distrusts("TRUNCATE item;" + itemRows)
		c.follows(everyWrite)
	})
}

func TestCaptureInReplicaSessions(t *testing.T) {
	eachShape(t, func(t *testing.T, c *consumer) {
		for _, role := range []string{"replica", "local"} {
			c.As(c.AdminURL).Exec(t, "SET session_replication_role = "+role+";"+everyWrite)
			c.follows("")
		}
		c.As(c.AdminURL).Exec(t, "SET session_replication_role = replica; TRUNCATE item")
		c.distrusts("")
	})
}

func TestCaptureOfLogicalReplication(t *testing.T) {
	for shape, ddl := range map[string]string{"plain": plainItems, "partitioned": partitionedItems} {
		t.Run(shape, func(t *testing.T) {
			c := newItemConsumer(t, ddl)
			c.follows("DELETE FROM item")
			publisher := pgtest.New(t)
			publisher.Exec(t, plainItems+itemRows+"CREATE PUBLICATION items FOR TABLE item")
			publisher.As(publisher.AdminURL).Exec(t, "SELECT pg_create_logical_replication_slot(current_database(), 'pgoutput')")
			admin := c.As(c.AdminURL)
			admin.Exec(t, fmt.Sprintf("CREATE SUBSCRIPTION %s CONNECTION '%s' PUBLICATION items WITH (create_slot = false)", publisher.Name, publisher.AdminURL))
			defer admin.Exec(t, "DROP SUBSCRIPTION "+publisher.Name)

			c.WaitFor(t, "SELECT count(*) = 20 FROM item")
			c.follows("")
			publisher.Exec(t, everyWrite+"DELETE FROM item WHERE id = 1; UPDATE item SET id = 200 WHERE id = 2")
			c.WaitFor(t, "SELECT count(*) = 19 FROM item")
			c.follows("")
			publisher.Exec(t, "TRUNCATE item")
			c.WaitFor(t, "SELECT count(*) = 0 FROM item")
			c.distrusts("")
		})
	}
}
