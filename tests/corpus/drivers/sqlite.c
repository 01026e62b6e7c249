// Runs queries whose answers are known.

#include "driver.h"
#include "sqlite3.h"

static const char *const queries[][2] = {
    {"create table n(i integer primary key, square, name text collate nocase);"
     "with recursive c(i) as (select 1 union all select i + 1 from c where i < 5000)"
     "  insert into n select i, i * i, printf('Row %05d', 5001 - i) from c;"
     "create index by_name on n(name); analyze;"
     "select count(*), sum(i), sum(square), avg(i) from n",
     "5000 12502500 41679167500 2500.5 "},
    {"select count(*) from n a where i between 2 and 1000 and not exists"
     "  (select 1 from n b where b.i between 2 and 31 and b.i < a.i and a.i % b.i = 0)",
     "168 "},
    {"select count(*) from n a join n b on a.i < b.i join n c on c.square = a.square + b.square"
     "  where a.i <= 100 and b.i <= 100 and c.i <= 100",
     "52 "},
    {"select i from n where name like 'row 0000_' order by name desc limit 2", "4992 4993 "},
    {"select i % 3, count(*) from n group by 1 order by 1", "0 1666 1 1667 2 1667 "},
    {"select sum(i) over (order by i rows 1 preceding) from n where i < 5", "1 3 5 7 "},
    {"select json_extract('{\"a\": [1, {\"b\": 2.5e3}]}', '$.a[1].b'), hex(upper('z\xc3\xa9')),"
     "  date('2000-02-28', '+2 days'), -7 / 2, 1 << 62, round(1 / 3.0, 4)",
     "2500.0 5AC3A9 2000-03-01 -3 4611686018427387904 0.3333 "},
    {"begin; delete from n where i % 2; update n set name = zeroblob(i); rollback;"
     "select count(*), max(length(name)) from n",
     "5000 9 "},
    {"create table gone(i unique, times default 1);"
     "create trigger keep after delete on n begin"
     "  insert into gone(i) values (old.i % 2) on conflict do update set times = times + 1; end;"
     "delete from n where i > 99; vacuum; select * from gone order by i",
     "0 2451 1 2450 "},
    {"pragma integrity_check", "ok "},
};

static int append(void *answer, int columns, char **cells, char **names) {
  for (int i = 0; i < columns; i++) sqlite3_str_appendf(answer, "%s ", cells[i]);
  return 0;
}

int main(void) {
  sqlite3 *database;
  CHECK(sqlite3_open(":memory:", &database) == SQLITE_OK);
  for (int i = 0; i < sizeof queries / sizeof *queries; i++) {
    sqlite3_str *answer = sqlite3_str_new(database);
    CHECK(sqlite3_exec(database, queries[i][0], append, answer, NULL) == SQLITE_OK);
    CHECK(!strcmp(sqlite3_str_value(answer), queries[i][1]));
  }
  sqlite3_int64 size;
  const void *image = sqlite3_serialize(database, "main", &size, 0);
  digest(image, size);
  return 0;
}
