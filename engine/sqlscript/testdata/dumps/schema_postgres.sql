CREATE ROLE shop_owner;
CREATE TYPE mood AS ENUM ('a;b', 'it''s');
CREATE TABLE "odd;name" (id SERIAL PRIMARY KEY, note TEXT DEFAULT ':x;', tags INT[], state mood, data BYTEA);
CREATE TABLE log (id INT);
INSERT INTO "odd;name" (note, tags, state, data) VALUES
  (E'line\n\\.\n-- @lane x', '{1,2}', 'a;b', '\x00ff'), ('ends in \', NULL, 'it''s', NULL), ('é :name $$ /*', '{}', NULL, '');
CREATE FUNCTION add_log() RETURNS trigger LANGUAGE plpgsql AS $body$
DECLARE n INT := 1; BEGIN INSERT INTO log VALUES (n); PERFORM $$;$$; RETURN NEW; END;
$body$;
CREATE FUNCTION get_sign(n INT) RETURNS INT LANGUAGE sql
BEGIN ATOMIC SELECT 1; SELECT CASE WHEN n < 0 THEN -1 ELSE 1 END; END;
CREATE TRIGGER on_update AFTER UPDATE ON "odd;name" FOR EACH ROW EXECUTE FUNCTION add_log();
CREATE RULE on_delete AS ON DELETE TO "odd;name" DO ALSO (INSERT INTO log VALUES (1); INSERT INTO log VALUES (2));
CREATE VIEW slices AS SELECT tags[1:id], id # 1 AS flipped FROM "odd;name";
COMMENT ON TABLE log IS 'OWNER TO nobody;';
ALTER TABLE log OWNER TO shop_owner;
GRANT SELECT ON slices TO shop_owner;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO shop_owner;
