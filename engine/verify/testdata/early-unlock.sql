-- @title A lock that is released before the commit
-- The usual cause is a lock inside a method that a framework wraps in a transaction.

-- @setup
CREATE TABLE coupon (id INT PRIMARY KEY, use_count INT NOT NULL);
INSERT INTO coupon VALUES (1, 0);

-- @invariant a coupon is used once
SELECT id, use_count FROM coupon WHERE use_count > 1;

-- @lane inside
BEGIN;
\lock mutex 1
SELECT use_count FROM coupon WHERE id = 1 \gset
\if :use_count = 0
UPDATE coupon SET use_count = use_count + 1 WHERE id = 1;
\endif
\unlock
COMMIT;

-- @lane outside
\lock mutex 1
BEGIN;
SELECT use_count FROM coupon WHERE id = 1 \gset
\if :use_count = 0
UPDATE coupon SET use_count = use_count + 1 WHERE id = 1;
\endif
COMMIT;

-- @lane named-lock
-- On PostgreSQL the call that waits also takes the snapshot.
BEGIN;
\if :postgres
SELECT pg_advisory_xact_lock(1);
\else
SELECT GET_LOCK('coupon', 60);
\endif
SELECT use_count FROM coupon WHERE id = 1 \gset
\if :use_count = 0
UPDATE coupon SET use_count = use_count + 1 WHERE id = 1;
\endif
COMMIT;
\if :mysql
SELECT RELEASE_LOCK('coupon');
\endif
