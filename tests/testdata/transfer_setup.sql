DROP TABLE IF EXISTS account, history;
CREATE TABLE account (id INT PRIMARY KEY, balance INT NOT NULL);
CREATE TABLE history (account_id INT NOT NULL, delta INT NOT NULL);
INSERT INTO account SELECT id, 0 FROM generate_series(1, 10000) AS id;
ANALYZE account;
