-- @title Two workers claim a job
-- An unlocked read chooses the row before the UPDATE waits for it.

-- @setup
CREATE TABLE job (id INT PRIMARY KEY, claim_count INT NOT NULL);
INSERT INTO job VALUES (1, 0), (2, 0);

-- @invariant no job is claimed twice
SELECT id, claim_count FROM job WHERE claim_count > 1;

-- @lane select-first
BEGIN;
SELECT id FROM job WHERE claim_count = 0 ORDER BY id LIMIT 1 \gset
UPDATE job SET claim_count = claim_count + 1 WHERE id = :id;
COMMIT;

-- @lane skip-locked
BEGIN;
SELECT id FROM job WHERE claim_count = 0 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED \aset
\if :ROW_COUNT = 1
UPDATE job SET claim_count = claim_count + 1 WHERE id = :id;
\endif
COMMIT;
