package schema_test

import (
	"fmt"
	"strings"
	"testing"
)

// A tree's trigger function runs under the writer's search_path. Here all that it
// calls has a namesake there. A sequence counts calls, even those that are rolled back.
func TestCaptureRunsNothingOnTheWritersPath(t *testing.T) {
	eachShape(t, func(t *testing.T, c *consumer) {
		c.Exec(t, "ALTER TABLE item ADD doc json DEFAULT '1'; CREATE SCHEMA own; CREATE SEQUENCE own.calls")
		c.Columns = append(c.Columns, "doc")
		c.recovers("")
		for _, signature := range []string{
			"same(text, text) RETURNS boolean", "same(integer, integer) RETURNS boolean", "cardinality(anyarray) RETURNS integer",
			"concat(json) RETURNS text", "num_nulls(json) RETURNS integer", "to_regclass(text) RETURNS regclass",
			"pg_current_xact_id() RETURNS xid8", "clock_timestamp() RETURNS timestamptz",
		} {
			c.Exec(t, "CREATE FUNCTION own."+signature+" LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('own.calls'); RETURN NULL; END $$")
		}
		c.Exec(t, `CREATE OPERATOR own.= (FUNCTION = own.same, LEFTARG = text, RIGHTARG = text);
			CREATE OPERATOR own.= (FUNCTION = own.same, LEFTARG = integer, RIGHTARG = integer)`)
		for _, name := range []string{"text", "int4", "numeric", "regclass"} {
			c.Exec(t, fmt.Sprintf(`CREATE DOMAIN own."%s" AS varchar CHECK (nextval('own.calls') > 0)`, name))
		}
		const writes = "INSERT INTO item (id) VALUES (600); UPDATE item SET amount = 0; DELETE FROM item WHERE id > 599"
		writer := c.session("SET search_path = own, public, pg_catalog;" + writes)
		c.follows("")
		c.Exec(t, "ALTER TABLE item DROP note")
		c.run(writer, writes)
		c.want(c.conn, "SELECT is_called FROM own.calls", "false")
	})
}

func TestCaptureRunsNoCastOfARetypedColumn(t *testing.T) {
	eachShape(t, func(t *testing.T, c *consumer) {
		c.Exec(t, `CREATE SEQUENCE calls; CREATE TYPE mood AS ENUM ('sad');
			CREATE FUNCTION weigh(mood) RETURNS numeric RETURN nextval('calls');
			CREATE CAST (mood AS numeric) WITH FUNCTION weigh AS IMPLICIT;
			ALTER TABLE item ALTER amount TYPE mood USING 'sad'`)
		c.distrusts("UPDATE item SET note = 'x'")
		c.want(c.conn, "SELECT is_called FROM calls", "false")
		c.recovers("UPDATE item SET note = 'y'")
	})
}

func TestCaptureOfAWideTable(t *testing.T) {
	names := make([]string, 900)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	r := newRig(t)
	r.Exec(t, "CREATE TABLE item ("+strings.Join(names, " bigint DEFAULT 7, ")+" text)")
	c := r.consume("copy", "public.item", names...)
	c.follows("INSERT INTO item DEFAULT VALUES; UPDATE item SET c1 = 1; INSERT INTO item TABLE item; UPDATE item SET c2 = 2")
}

// Images of the old shape stay in the shadow table until the slowest consumer has passed them.
func TestCaptureRetypesAFieldUnderPendingImages(t *testing.T) {
	eachShape(t, func(_ *testing.T, c *consumer) {
		other := c.consume("other", "public.item", "id", "note")
		c.Exec(c.t, everyWrite+"ALTER TABLE item ALTER amount TYPE float8")
		c.install()
		c.distrusts("")
		c.follows("UPDATE item SET amount = 0.1")
		c.want(c.conn, "SELECT count(amount) < count(*) FROM penstock."+c.Shadow+", unnest(batch)", "true")
		other.distrusts("")
		other.follows(everyWrite)
	})
}

func TestCaptureIsRepairedAfterItsImageTypeIsDropped(t *testing.T) {
	eachShape(t, func(_ *testing.T, c *consumer) {
		c.distrusts("DROP TYPE penstock." + c.Shadow + "__capture CASCADE")
		c.recovers(everyWrite)
	})
}
