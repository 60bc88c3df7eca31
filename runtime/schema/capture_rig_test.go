package schema_test

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/penstock-sql/penstock/runtime/manifest"
	"github.com/penstock-sql/penstock/templates"
)

const (
	plainItems = "CREATE TABLE item (id int PRIMARY KEY, note text, amount numeric);"
	itemRows   = "INSERT INTO item SELECT g, 'n' || g, g FROM generate_series(1, 20) g;"

	partitionedItems = `CREATE TABLE item (id int PRIMARY KEY, note text, amount numeric) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF item FOR VALUES FROM (MINVALUE) TO (10);
		CREATE TABLE rest PARTITION OF item FOR VALUES FROM (10) TO (1000000) PARTITION BY RANGE (id);
		CREATE TABLE middle PARTITION OF rest FOR VALUES FROM (10) TO (100);
		CREATE TABLE high (gone int, amount numeric, note text, id int NOT NULL);
		ALTER TABLE high DROP gone;
		ALTER TABLE rest ATTACH PARTITION high FOR VALUES FROM (100) TO (1000000);`

	inheritedItems = plainItems + `CREATE TABLE heir (extra int, amount numeric, note text, id int NOT NULL);
		ALTER TABLE heir INHERIT item;
		INSERT INTO heir VALUES (0, 1, 'heir', -1), (0, 2, 'heir', -2);`
)

// eachShape runs a test on a consumer of every kind of table.
func eachShape(t *testing.T, test func(t *testing.T, c *consumer)) {
	t.Helper()
	t.Parallel()
	for shape, ddl := range map[string]string{"plain": plainItems, "partitioned": partitionedItems, "inherited": inheritedItems} {
		t.Run(shape, func(t *testing.T) { test(t, newItemConsumer(t, ddl)) })
	}
}

func newItemConsumer(t *testing.T, ddl string) *consumer {
	t.Helper()
	r := newRig(t)
	r.Exec(t, ddl+itemRows)
	return r.consume("copy", "public.item", "id", "note", "amount")
}

// consumer stands in for a load: it keeps a copy of some columns of a source,
// by applying the images in the shadow table.
type consumer struct {
	rig
	Load, Source, Shadow string
	Columns              []string
	Tree                 bool // only words the script's heading

	conn        *pgx.Conn
	rows        map[string]int64
	fingerprint string
}

// consume installs capture and takes the first copy.
func (r rig) consume(load, source string, columns ...string) *consumer {
	r.t.Helper()
	c := r.declare(load, source, columns...)
	c.install()
	c.catchUp()
	return c
}

func (r rig) declare(load, source string, columns ...string) *consumer {
	r.t.Helper()
	c := &consumer{rig: r, Load: load, Source: source, Shadow: "shadow_" + manifest.Hash(source)[:8],
		Columns: append([]string{}, columns...), conn: r.session("SET TimeZone = UTC")}
	c.exec(`INSERT INTO penstock.load (name, definition, strategy, target, work_tables)
		VALUES ($1, '', 'rows', '', '{}') ON CONFLICT DO NOTHING`, load)
	return c
}

func (c *consumer) script() string {
	c.t.Helper()
	script, err := templates.Render("capture.sql.tmpl", c)
	if err != nil {
		c.t.Fatal(err)
	}
	return script
}

func (c *consumer) install() {
	c.t.Helper()
	c.Exec(c.t, c.script())
}

func (c *consumer) exec(sql string, args ...any) {
	c.t.Helper()
	if _, err := c.conn.Exec(c.t.Context(), sql, args...); err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
}

// catchUp moves the pointer to now, and purges. It reports whether capture
// claimed to be complete, and fails the test if that claim was wrong.
func (c *consumer) catchUp() (trusted bool) {
	c.t.Helper()
	c.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK " + c.Source + " IN ACCESS SHARE MODE")
	var fingerprint string
	var images int64
	if err := c.conn.QueryRow(c.t.Context(), `
		SELECT penstock.capture_fingerprint(source, $3), penstock.capture_intact(source) AND NOT truncated, images
		FROM penstock.backlog($1) WHERE source = $2`, c.Load, c.Source, c.Columns).Scan(&fingerprint, &trusted, &images); err != nil {
		c.t.Fatal(err)
	}
	trusted = trusted && fingerprint == c.fingerprint

	current := map[string]int64{}
	c.tally(current, fmt.Sprintf("SELECT ROW(%s)::text, 1 FROM %s", c.list("%s::text", false), c.Source))
	if trusted {
		applied := c.tally(c.rows, fmt.Sprintf(`
			SELECT ROW(%s)::text, i.sign FROM penstock.%s s, unnest(s.batch) i
			WHERE NOT pg_visible_in_snapshot(s.xid, (SELECT pointer FROM penstock.load WHERE name = '%s'))`,
			c.list("i.%s::text", true), c.Shadow, c.Load))
		if !maps.Equal(current, c.rows) || applied != images {
			c.t.Fatalf("applied %d images of a backlog of %d (-source +copy):\n%.2000s", applied, images, cmp.Diff(current, c.rows))
		}
	}
	c.rows, c.fingerprint = current, fingerprint
	c.exec("SELECT penstock.assert_tree_unchanged($1)", c.Source)
	c.exec("UPDATE penstock.load SET pointer = pg_current_snapshot() WHERE name = $1", c.Load)
	c.exec("COMMIT")
	c.exec("SELECT penstock.purge($1)", c.Load)
	return trusted
}

var shadowsOwn = regexp.MustCompile(`^sign_*$`)

func (c *consumer) list(format string, inShadow bool) string {
	var items []string
	for _, name := range c.Columns {
		if inShadow && shadowsOwn.MatchString(name) {
			name += "_"
		}
		items = append(items, fmt.Sprintf(format, pgx.Identifier{name}.Sanitize()))
	}
	return strings.Join(items, ", ")
}

// tally adds a query's signed rows to a multiset, and returns how many it read.
func (c *consumer) tally(into map[string]int64, sql string) int64 {
	c.t.Helper()
	var row string
	var sign int64
	rows, _ := c.conn.Query(c.t.Context(), sql)
	tag, err := pgx.ForEachRow(rows, []any{&row, &sign}, func() error {
		if into[row] += sign; into[row] == 0 {
			delete(into, row)
		}
		return nil
	})
	if err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
	return tag.RowsAffected()
}

// follows requires that the images alone account for some statements, if any,
// and for all else since the last catch-up.
func (c *consumer) follows(sql string) {
	c.t.Helper()
	c.Exec(c.t, sql)
	if !c.catchUp() {
		c.t.Fatalf("capture is distrusted after %q", sql)
	}
}

// distrusts requires that capture owns up to a gap.
func (c *consumer) distrusts(sql string) {
	c.t.Helper()
	c.Exec(c.t, sql)
	if c.catchUp() {
		c.t.Fatalf("capture is still trusted after %q", sql)
	}
}

// recovers requires that a repair makes capture complete again.
func (c *consumer) recovers(writes string) {
	c.t.Helper()
	c.install()
	c.catchUp()
	c.follows(writes)
}

func (c *consumer) wantImages(count string) {
	c.t.Helper()
	c.want(c.conn, "SELECT coalesce(sum(images), 0) FROM penstock."+c.Shadow, count)
}
