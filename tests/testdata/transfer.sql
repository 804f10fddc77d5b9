\set id random(1, 10000 * :scale)
\set delta random(-5000, 5000)
BEGIN;
UPDATE account SET balance = balance + :delta WHERE id = :id;
SELECT balance FROM account WHERE id = :id \gset
INSERT INTO history VALUES (:id, :delta);
END;
