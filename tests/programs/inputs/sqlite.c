// Runs a varied workload and prints every row. Fails on an error, or if the database is not intact.
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

static const char workload[] =
    "PRAGMA auto_vacuum = FULL; PRAGMA foreign_keys = ON;"
    "CREATE TABLE teams(id INTEGER PRIMARY KEY, name TEXT UNIQUE COLLATE NOCASE);"
    "CREATE TABLE items(id INTEGER PRIMARY KEY, team REFERENCES teams ON DELETE CASCADE, price REAL, note TEXT,"
    "  data BLOB, twice AS (2 * price));"
    "CREATE TABLE log(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, PRIMARY KEY(a, b)) WITHOUT ROWID;"
    "CREATE TRIGGER noted AFTER UPDATE ON items BEGIN REPLACE INTO log(a, b, t) VALUES(old.id % 999, new.team, old.note); END;"
    "WITH RECURSIVE n(i) AS (VALUES(0) UNION ALL SELECT i + 1 FROM n WHERE i < 99) INSERT INTO teams SELECT i, 'Team é' || i FROM n;"
    "WITH RECURSIVE n(i) AS (VALUES(1) UNION ALL SELECT i + 1 FROM n WHERE i < 150000) INSERT INTO items"
    "  SELECT i, i * 7 % 100, i * 2654435761 % 10007 / 8.0, printf('%.*c%x Note %,d', i % 90, 'x', i * 40503 % 65521, i * i),"
    "  CAST(printf('%.*c', i % 997 / 5, char(65 + i % 26)) AS BLOB) FROM n;"
    "CREATE INDEX by_note ON items(note, price DESC); CREATE INDEX cheap ON items(team) WHERE price < 100; ANALYZE;"
    "SELECT name, count(*), sum(price), max(upper(note)), min(lower(hex(data))) FROM items JOIN teams ON team = teams.id GROUP BY 1;"
    "SELECT id, rank() OVER w, avg(twice) OVER (w ROWS 5 PRECEDING) FROM items WHERE id % 97 = 0 WINDOW w AS (PARTITION BY team ORDER BY price, id);"
    "SELECT quote(data), replace(note, 'x', 'yz'), instr(note, 'N'), unhex(hex(note)), trim(note, 'x0') FROM items WHERE note LIKE '%abc%';"
    "SELECT json_group_array(json_object('id', id, 'note', note)) ->> '$[3].note', length(group_concat(note)) FROM items GROUP BY team;"
    "SELECT team FROM items WHERE price > 1250 UNION SELECT id FROM teams WHERE name GLOB '*7' EXCEPT SELECT 17 ORDER BY 1 DESC;"
    "SELECT datetime(1e9 + id * 9973, 'unixepoch'), printf('%.20e', price / 3) FROM items WHERE id IN (SELECT id * id FROM teams);"
    "BEGIN; UPDATE items SET note = note || data WHERE id % 5 = 0; SAVEPOINT s; DELETE FROM items; ROLLBACK TO s; COMMIT;"
    "DELETE FROM teams WHERE id % 3 = 0; ALTER TABLE log DROP COLUMN c; ALTER TABLE items RENAME note TO remark; VACUUM;"
    "SELECT * FROM log NATURAL JOIN log ORDER BY t, a, b LIMIT 500; SELECT count(DISTINCT remark), total(length(remark)) FROM items;";

static int print_row(void *intact, int count, char **values, char **names) {
    for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
    return intact && strcmp(values[0], "ok");
}

int main(void) {
    sqlite3 *database;
    if (!sqlite3_open("", &database) && !sqlite3_exec(database, workload, print_row, 0, 0) &&
        !sqlite3_exec(database, "PRAGMA integrity_check", print_row, database, 0))
        return 0;
    fprintf(stderr, "%s\n", sqlite3_errmsg(database));
    return 1;
}
