CREATE TABLE `odd;name` (id INT AUTO_INCREMENT PRIMARY KEY, note TEXT, data BLOB) COMMENT 'it''s; here';
CREATE TABLE log (id INT);
INSERT INTO `odd;name` (note, data) VALUES ('line\n-- @lane x', X'00FF275C3B'), ('ends in \\', NULL), ("é :name */ \" #", '');
CREATE TRIGGER on_update AFTER UPDATE ON `odd;name` FOR EACH ROW
BEGIN
  IF NEW.id > 0 THEN INSERT INTO log VALUES (1); END IF; # it's a comment
  INSERT INTO log VALUES (CASE WHEN NEW.id THEN 2 END);
END;
CREATE PROCEDURE count_down(n INT)
BEGIN
  again:LOOP
    SET n := n--1 - 2;
    CASE WHEN n < 0 THEN LEAVE again; ELSE INSERT INTO log VALUES (n); END CASE;
  END LOOP again;
END;
CREATE VIEW notes AS SELECT note FROM `odd;name`;
