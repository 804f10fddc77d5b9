-- @title Three anomalies
-- The anomalies and the expected results are from Martin Kleppmann's Hermitage (https://github.com/ept/hermitage).

-- @setup
CREATE TABLE cell (id INT PRIMARY KEY, amount INT NOT NULL);
INSERT INTO cell VALUES (0, 50), (1, 50);
CREATE TABLE deposit (id INT PRIMARY KEY, amount INT NOT NULL);
INSERT INTO deposit VALUES (0, 0), (1, 0);

-- @invariant every deposit is in a cell
SELECT SUM(amount) AS total FROM cell HAVING SUM(amount) < 100 + (SELECT SUM(amount) FROM deposit) AND (SELECT SUM(amount) FROM deposit) > 0;

-- @invariant the cells are never overdrawn together
SELECT SUM(amount) AS total FROM cell HAVING SUM(amount) < 0;

-- @lane lost-update
-- P4: both clients write a value that they computed from the same read.
BEGIN;
SELECT amount FROM cell WHERE id = 0 \gset
UPDATE cell SET amount = :amount + 10 WHERE id = 0;
UPDATE deposit SET amount = 10 WHERE id = :client_id;
COMMIT;

-- @lane read-skew
-- G-single: a read-only transaction sees one cell before a transfer, and the other after it.
BEGIN;
\if :client_id = 0
SELECT amount AS first FROM cell WHERE id = 0 \gset
SELECT amount AS second FROM cell WHERE id = 1 \gset
\assert :first + :second = 100
\else
UPDATE cell SET amount = amount - 10 WHERE id = 0;
UPDATE cell SET amount = amount + 10 WHERE id = 1;
\endif
COMMIT;

-- @lane read-skew-write
-- G-single again, but the second read is the condition of a write.
BEGIN;
\if :client_id = 0
SELECT amount AS first FROM cell WHERE id = 0 \gset
UPDATE cell SET amount = amount WHERE id = 1 AND amount = 100 - :first;
\assert :ROW_COUNT = 1
\else
UPDATE cell SET amount = amount - 10 WHERE id = 0;
UPDATE cell SET amount = amount + 10 WHERE id = 1;
\endif
COMMIT;

-- @lane write-skew
-- G2-item: each client checks both cells, and withdraws from its own.
BEGIN;
SELECT SUM(amount) AS total FROM cell WHERE id IN (0, 1) \gset
\if :total >= 80
UPDATE cell SET amount = amount - 80 WHERE id = :client_id;
\endif
COMMIT;
