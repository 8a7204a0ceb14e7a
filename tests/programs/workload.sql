create table t(a integer primary key, b text, c real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 400000)
insert into t select i, printf('%x-%d', i * 2654435761 % 1000003, i % 97), i / 7.0 from n;
create index by_b on t(b);
select count(*) from t x where exists(select 1 from t y where y.b = x.b and y.a % 3 = 0);
select substr(b, 1, 1), count(*), round(avg(c)) from t group by 1 order by 2, 1 limit 3;
