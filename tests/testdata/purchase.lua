-- The pessimistic purchase for sysbench: the statements that lockscope sends, on the same tables.
function prepare()
  local con = sysbench.sql.driver():connect()
  con:query([[CREATE TABLE stock (sale BIGINT NOT NULL, item INT NOT NULL, remaining INT NOT NULL,
    version BIGINT NOT NULL DEFAULT 0, token BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (sale, item))]])
  con:query("CREATE TABLE orders (sale BIGINT NOT NULL, id BIGINT NOT NULL, item INT NOT NULL, PRIMARY KEY (sale, id))")
  con:query("INSERT INTO stock (sale, item, remaining) VALUES (1, 0, 1000000)")
end

function cleanup()
  sysbench.sql.driver():connect():query("DROP TABLE stock, orders")
end

function thread_init()
  con = sysbench.sql.driver():connect()
end

function event()
  con:query("BEGIN")
  local _, remaining = con:query_row(
    "SELECT item, remaining, version FROM stock WHERE sale = 1 AND item = 0 AND remaining > 0 FOR UPDATE")
  con:query(string.format("UPDATE stock SET remaining = %d WHERE sale = 1 AND item = 0", remaining - 1))
  con:query(string.format("INSERT INTO orders VALUES (1, %d, 0)", 1000000 - remaining))
  con:query("COMMIT")
end
