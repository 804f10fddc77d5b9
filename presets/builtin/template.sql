-- An SQL script for lockscope. It runs as it is, on MySQL, MariaDB and PostgreSQL.
-- Keep the explorer open while you edit: it reloads the file each time you save.
-- @title Counting likes

-- A parameter is a slider, and the variable :posts. The default comes first, then the range.
-- @param posts 5 1..1000

-- Your tables and rows. Each lane gets a scratch database of its own.
-- @setup
CREATE TABLE post (id INT PRIMARY KEY, like_count INT NOT NULL);
CREATE TABLE post_like (post_id INT NOT NULL);
INSERT INTO post
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :posts)
SELECT n, 0 FROM numbers;

-- What must stay true: a query that returns the rows that break the rule.
-- @invariant each post's count matches its likes
SELECT id, like_count, likes
FROM post JOIN (SELECT post_id, COUNT(*) AS likes FROM post_like GROUP BY post_id) AS counted ON post_id = id
WHERE like_count <> likes;

-- A lane is one way to write the transaction. \gset stores a row's columns in variables,
-- and \work stands for the time that your application spends in between.
-- @lane read-then-write
\set post random(1, :posts)
BEGIN;
SELECT like_count FROM post WHERE id = :post \gset
\work
UPDATE post SET like_count = :like_count + 1 WHERE id = :post;
INSERT INTO post_like VALUES (:post);
COMMIT;

-- @lane for-update
\set post random(1, :posts)
BEGIN;
SELECT like_count FROM post WHERE id = :post FOR UPDATE \gset
\work
UPDATE post SET like_count = :like_count + 1 WHERE id = :post;
INSERT INTO post_like VALUES (:post);
COMMIT;
