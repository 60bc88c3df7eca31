-- Three empty tables of sales: one bare, one with the usual audit trigger, and
-- one for Penstock to capture. The setting bench.partitioned chooses their kind.
DO $$
DECLARE
  partitioned CONSTANT boolean := current_setting('bench.partitioned');
  home text;
BEGIN
  FOREACH home IN ARRAY ARRAY['bare', 'audited', 'captured'] LOOP
    EXECUTE format('CREATE SCHEMA %1$I; CREATE TABLE %1$I.sale (LIKE src.sale, PRIMARY KEY (sale_id)) %2$s',
                   home, CASE WHEN partitioned THEN 'PARTITION BY HASH (sale_id)' END);
    CONTINUE WHEN NOT partitioned;
    FOR leaf IN 0..3 LOOP
      EXECUTE format('CREATE TABLE %1$I.sale_%2$s PARTITION OF %1$I.sale FOR VALUES WITH (MODULUS 4, REMAINDER %2$s)', home, leaf);
    END LOOP;
  END LOOP;
END $$;

CREATE TABLE audited.log (operation text, old_row jsonb, new_row jsonb);

CREATE FUNCTION audited.log_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO audited.log VALUES (TG_OP, to_jsonb(OLD), to_jsonb(NEW));
  RETURN NULL;
END $$;

CREATE TRIGGER log_change AFTER INSERT OR UPDATE OR DELETE ON audited.sale
  FOR EACH ROW EXECUTE FUNCTION audited.log_change();
