package migrate_test

import (
	"fmt"
	"testing"

	"github.com/penstock-sql/penstock/runtime/job"
	"github.com/penstock-sql/penstock/runtime/migrate"
)

func TestM1M2ValuesArriveIdentical(t *testing.T) {
	const columns = `n numeric, f float8, d date, z timestamptz, i interval, big text, b bytea, j json, p point, c char(4), m money,
		moods mood[], ages age[], pairs pair[], span int4range, x xml, v tsvector`
	const values = `
		(repeat('9', 500) || '.' || repeat('1', 300))::numeric, 0.1 + 0.2::float8, '0044-03-15 BC', 'infinity', '1 mon -2 days',
		(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 20000) n), '\x00ff', '{"a":  1, "a": 2}', '(1,2)', 'a', 1.5,
		'{calm,NULL}', '[0:1]={1,2}', ARRAY[ROW('calm', 3)::pair], '[1,5)', '<a/>', 'a:1'`
	const odd = "'NaN', '-0', '-infinity', '0001-01-01 BC', '24 hours', '', '', 'null', NULL, '', 0, '{}', NULL, '{NULL}', 'empty', NULL, ''"
	fill := fmt.Sprintf(`INSERT INTO keyed SELECT coalesce(max(id), 0) + 1, %[1]s FROM keyed; INSERT INTO keyed SELECT max(id) + 1, %[2]s FROM keyed;
		INSERT INTO keyless VALUES (%[1]s), (%[2]s); INSERT INTO named VALUES (gen_random_uuid(), 'keyed', 'mood', makeaclitem(0, 10, 'SELECT', false));`, values, odd)
	r := newRig(t, `CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN age AS int CHECK (VALUE > 0); CREATE TYPE pair AS (m mood, a age);
		CREATE TABLE keyed (id age PRIMARY KEY, `+columns+`); CREATE TABLE keyless (`+columns+`);
		CREATE TABLE named (id uuid PRIMARY KEY, rel regclass, kind regtype, acl aclitem);`+fill, everything)
	r.do("init")
	r.source.Exec(t, fill+"UPDATE keyed SET f = 'Infinity' WHERE id = 1; DELETE FROM keyless WHERE ctid IN ('(0,1)', '(0,2)')")
	r.do("delta")
	r.at = map[string]func(){"freezing": func() { r.source.Exec(t, fill) }}
	r.identical()
}

func TestM3IdentityGeneratedColumnsAndSequences(t *testing.T) {
	const insert = "INSERT INTO item (price) VALUES (nextval('loose'));"
	r := newRig(t, `CREATE SEQUENCE loose; CREATE SEQUENCE unused START 5; CREATE SCHEMA shared; CREATE SEQUENCE shared.down INCREMENT -1;
		CREATE TABLE item (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code serial UNIQUE, ticket int UNIQUE DEFAULT nextval('shared.down'),
			price int, gross int GENERATED ALWAYS AS (price * 2) STORED);`+insert+insert, everything)
	r.do("init")
	r.source.Exec(t, insert+"UPDATE item SET price = price + 1; UPDATE item SET id = DEFAULT WHERE id = 1")
	r.identical()
	r.target.Exec(t, insert)
	r.target.AssertValue(t, "SELECT item FROM item ORDER BY id DESC LIMIT 1", "(5,4,-4,4,8)")
}

func TestM4ForeignKeysInACycle(t *testing.T) {
	r := newRig(t, `CREATE TABLE team (id int PRIMARY KEY, lead int, name text UNIQUE);
		CREATE TABLE person (id int PRIMARY KEY, team int NOT NULL REFERENCES team ON UPDATE CASCADE, boss int REFERENCES person, old int);
		ALTER TABLE team ADD FOREIGN KEY (lead) REFERENCES person DEFERRABLE INITIALLY DEFERRED;
		CREATE TABLE shift (day int, person int REFERENCES person) PARTITION BY RANGE (day); CREATE TABLE shift_rest PARTITION OF shift DEFAULT;
		COMMENT ON CONSTRAINT person_boss_fkey ON person IS 'up';
		INSERT INTO team VALUES (1, NULL, 'a'), (2, NULL, 'b'); INSERT INTO person VALUES (1, 1, NULL, 99), (2, 2, 1, NULL); INSERT INTO shift VALUES (1, 1);
		ALTER TABLE person ADD FOREIGN KEY (old) REFERENCES team NOT VALID`, "tables: [\"*\"]\ndelta: {min_size: 0, tables: {shift: none}}")
	r.do("init")
	r.source.Exec(t, `INSERT INTO team VALUES (3, 3, 'c'); INSERT INTO person VALUES (3, 3, 3); UPDATE team SET id = 7, name = 'swap' WHERE id = 2;
		UPDATE team SET name = 'b' WHERE id = 1; UPDATE team SET name = 'a' WHERE id = 7`)
	r.do("delta")
	r.contains(fmt.Sprint(r.status().Scans), "public.shift is partitioned")
	r.identical()
}

func TestT1T2NamesViewsPoliciesAndTriggers(t *testing.T) {
	const table = `"Ünï ""x"" $$"."a.b :c'"`
	r := newRig(t, `CREATE SCHEMA "Ünï ""x"" $$"; CREATE EXTENSION citext;
		CREATE TABLE `+table+` ("Key" citext PRIMARY KEY, sign int, "select" text, touched int DEFAULT 0);
		CREATE TABLE base (sign int); CREATE TABLE heir (more int) INHERITS (base);
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $f$ BEGIN
-- TOC entry 1 (class 1259 OID 1)
-- Name: x; Type: TABLE; Schema: public; Owner: x
			NEW.touched := NEW.touched + 1; RETURN NEW; END $f$;
		CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON `+table+` FOR EACH ROW EXECUTE FUNCTION touch();
		CREATE VIEW grouped AS SELECT "Key", sign FROM `+table+` GROUP BY "Key"; CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM base; CREATE INDEX ON counted (count);
		ALTER TABLE heir ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON heir USING (more < 3); GRANT SELECT ON heir, grouped TO PUBLIC;
		CREATE RULE quiet AS ON DELETE TO base WHERE OLD.sign = 0 DO INSTEAD NOTHING; COMMENT ON TABLE base IS 'it''s'; CREATE STATISTICS both_ ON sign, more FROM heir;
		INSERT INTO `+table+` VALUES ('A', 1); INSERT INTO base VALUES (1); INSERT INTO heir VALUES (2, 2); REFRESH MATERIALIZED VIEW counted`, "tables: [\"*.*\"]\ndelta: {min_size: 0}")
	r.do("init")
	r.source.Exec(t, `UPDATE `+table+` SET "Key" = 'a'; UPDATE base SET sign = sign + 1`)
	r.identical()
}

func TestOnlyWhatTheChosenTablesNeedIsCreated(t *testing.T) {
	r := newRig(t, shop+"CREATE TYPE mood AS ENUM ('calm'); ALTER TABLE sale ADD m mood; CREATE VIEW rich AS TABLE sale", "tables: [sale]\ndelta: {min_size: 0}")
	var preview *job.Preview
	if err := r.with(func(m *migrate.Migration) (err error) {
		preview, err = m.PreviewInit(t.Context(), migrate.Permits{})
		return err
	}); err != nil || preview.Tables[0].Rows != 500 || preview.DiskBytes == 0 {
		t.Fatal(err, preview)
	}
	r.contains(r.said+fmt.Sprint(preview.SQL), "sale_customer_fkey is left out", "CREATE TYPE public.mood", "COPY public.sale")
	r.target.AssertValue(t, "SELECT count(*) FROM pg_class WHERE oid >= 16384", "0")
	r.do("init", "final")
	r.same("TABLE sale")
	r.target.AssertValue(t, "SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class WHERE relnamespace = 'public'::regnamespace", "sale sale_customer_idx sale_id_seq sale_pkey")
	r.source.Exec(t, "INSERT INTO region VALUES (2)")
}
