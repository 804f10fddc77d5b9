-- @title Insert a child, then update its parent's counter
-- The foreign key's check takes a shared lock on the parent, which InnoDB must upgrade for the UPDATE.

-- @setup
CREATE TABLE post (id INT PRIMARY KEY, comment_count INT NOT NULL);
CREATE TABLE reply (id SERIAL PRIMARY KEY, post_id INT NOT NULL, FOREIGN KEY (post_id) REFERENCES post (id));
INSERT INTO post VALUES (1, 0);

-- @invariant the counter matches the replies
SELECT comment_count FROM post WHERE comment_count <> (SELECT COUNT(*) FROM reply);

-- @invariant every schedule starts with a fresh sequence
SELECT id FROM reply WHERE id > 2;

-- @lane child-first
BEGIN;
INSERT INTO reply (post_id) VALUES (1);
UPDATE post SET comment_count = comment_count + 1 WHERE id = 1;
COMMIT;

-- @lane parent-first
BEGIN;
UPDATE post SET comment_count = comment_count + 1 WHERE id = 1;
INSERT INTO reply (post_id) VALUES (1);
COMMIT;
