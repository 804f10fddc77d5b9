-- @title Transfers mixed with statements
-- @param customers 10 1..1000

-- @setup
CREATE TABLE account (customer INT NOT NULL, kind INT NOT NULL, balance INT NOT NULL, PRIMARY KEY (customer, kind));
INSERT INTO account
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :customers)
SELECT n, kind, 500 FROM numbers, (SELECT 1 AS kind UNION ALL SELECT 2) AS kinds;

-- @invariant each customer has 1000 in all
SELECT customer, SUM(balance) AS total FROM account GROUP BY customer HAVING SUM(balance) <> 1000;

-- @lane two-reads
-- The stored data is always right. At read committed, a statement can still show money that never existed.
-- @transaction transfer 4
\set customer random(1, :customers)
\set amount random(-20, 20)
BEGIN;
UPDATE account SET balance = balance - :amount WHERE customer = :customer AND kind = 1;
UPDATE account SET balance = balance + :amount WHERE customer = :customer AND kind = 2;
COMMIT;

-- @transaction statement 1
\set customer random(1, :customers)
BEGIN;
SELECT balance AS checking FROM account WHERE customer = :customer AND kind = 1 \gset
\work
SELECT balance AS savings FROM account WHERE customer = :customer AND kind = 2 \gset
COMMIT;
\assert :checking + :savings = 1000

-- @lane one-read
-- @transaction transfer 4
\set customer random(1, :customers)
\set amount random(-20, 20)
BEGIN;
UPDATE account SET balance = balance - :amount WHERE customer = :customer AND kind = 1;
UPDATE account SET balance = balance + :amount WHERE customer = :customer AND kind = 2;
COMMIT;

-- @transaction statement 1
\set customer random(1, :customers)
SELECT SUM(balance) AS total FROM account WHERE customer = :customer \gset
\work
\assert :total = 1000
