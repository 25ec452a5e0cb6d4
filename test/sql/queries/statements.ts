const each = (text: string) => text.split(/;\s+/).map((one) => one.trim());

/** By topic, over the tables of `shop.ts`. */
export const QUERIES: Record<string, string[]> = {
  joins: each(`select p.id, l.order_id from product p left join line l on l.product_id = p.id;
    select o.id, c.name from orders o left join customer c on c.id = o.customer_id and c.country = 'GB' where o.id <= 3;
    select o.id, c.name from orders o left join customer c on c.id = o.customer_id where c.country = 'GB' and o.id <= 3;
    select o.id, n.name from orders o left join customer c on c.id = o.customer_id and c.name < 'B' left join country n on n.code = c.country;
    select o.id from orders o left join customer c on c.id = o.customer_id where c.id is null;
    select c.name, count(o.id), count(*), sum(coalesce(o.id, 100))::int8 from customer c left join orders o on o.customer_id = c.id group by c.id;
    select * from line join note using (order_id); select * from line right join note using (order_id); select * from orders natural join note;
    select j.* from (orders join note on order_id = orders.id) j; select a.id, b.id from product a join product b on a.price < b.price;
    select o.id, x.one from orders o left join (select 1 as one, order_id from note) x on x.order_id = o.id;
    select c.id, l.qty from customer c left join (orders o join line l on l.order_id = o.id) on o.customer_id = c.id and l.qty > 2;
    select c.name, last.id from customer c left join lateral (select id from orders where customer_id = c.id order by placed desc limit 1) last on true;
    select public.country.name from public.country cross join product where price > 100; select * from orders, orders; select 1 from country left join product on false;
    select * from note where id = 11; select * from customer where email = 'bob@example.com'; select n.body, o.status from note n join orders o on o.id = order_id where n.id = 12;
    select qty from line where order_id = 1 and no = 2.0; select qty from line where order_id = 1 and no = 1.5; select * from orders where id = 9223372036854775807;
    select * from orders where id = 1 and id = 2; select * from orders where id = 1 limit 0; select weight, price from product where id = 'C'`),
  prefixes:
    each(`select id from customer where left(name, 2) = 'Bo'; select id from customer where substr(email, 1, 2) not in ('bo', 'a_', '%');
    select id from customer where substring(country from 1 for 5) in ('GB', 'F', 'longer'); select id from customer where left(email, 0) = '';
    select id from customer where left(email, 1) <> 'bob'; select id from customer where left(name, 1) not in ('B', null); select id from customer where left(name, -1) = 'Bo';
    select o.id from orders o left join customer c on c.id = o.customer_id where not left(c.name, 1) in ('A', 'É', '_')`),
  grouping:
    each(`select count(*), count(placed), min(status), max(due), min(placed) from orders; select count(*), sum(qty)::int8, avg(qty) from line where false;
    select sum(serial), avg(serial), sum(qty * price), avg(price), stddev(price), var_pop(qty), stddev_pop(weight) filter (where weight < 1) from line join product on id = product_id;
    select sum(serial * 2) from line; select sum(10 / (qty - 3)) from line; select sum(10 / (qty - 3))::int8 from line where qty <> 3; select sum(weight * weight) from product;
    select sum(case when qty > 5 then price else 0 end), sum(case when qty > 50 then price else 0 end), max(case when qty = 3 then 'x' end) from line, product where id = product_id;
    select date_trunc('month', placed) as m, extract(year from placed), count(*) from orders group by m, 2 order by m nulls first;
    select lower(name), string_agg(name, '+' order by id desc), array_agg(distinct country), bool_and(id > 1) from customer group by 1;
    select status, count(*) from orders group by status having count(*) > 1 or status = 'paid' order by 1 desc; select 1 from orders having false; select 1 from orders having true;
    select sum(distinct qty)::int8, count(distinct product_id), sum(1), sum(price / 3) from line join product on id = product_id; select avg(placed - timestamptz '2023-01-01') from orders;
    select qty + 1 from line group by qty + 1; select no from line group by qty; select id from orders where count(*) > 0; select sum(count(*)) from line; select count(*) from line group by 1;
    select sum(n) / count(*), sum(n + 1) / 5, max(n) / 2 from (select count(*) n from line group by order_id) t;
    with t as (select sum(qty::int) s from line group by order_id) select 100 * s / (select sum(s) from t) from t;
    select sum(qty * 3000000000) / 7, sum(3000000000) / 7 from line; select sum((select count(*) from line where order_id = o.id)) / 2 from orders o;
    select sum(name) from customer; select extra from customer group by extra; select count(extra) from customer`),
  'order and limits':
    each(`select name from customer order by name; select email from customer order by email desc, id limit 3; select id from orders order by due nulls first limit 2 offset 1;
    select id as due from orders order by due desc; select id from orders order by -id limit all; select id from orders order by 1 limit null offset 3; select id from orders order by status, id fetch first 2 rows only;
    select id from orders limit -1; select id from orders offset -1; select id from orders order by 2; select id from orders order by 'x'; select id from orders limit id; select id from orders order by id limit (select count(*) - 1 from note);
    select distinct qty from line order by qty limit 3; select distinct qty from line order by no; select distinct on (order_id) order_id, qty from line order by order_id, qty desc; select distinct on (qty) no from line order by no`),
  subqueries:
    each(`select id, (select sum(qty)::int8 from line where order_id = o.id), (select count(*) from note where order_id = o.id) from orders o;
    select (select qty from line where order_id = o.id) from orders o; select case when id = 2 then (select qty from line where order_id = o.id) end from orders o; select (select 1, 2);
    select id from customer where id not in (select customer_id from orders); select id from customer where id not in (select customer_id from orders where customer_id is not null);
    select id, id in (select customer_id from orders), (id, name) in (select customer_id, 'Ann' from orders) from customer; select id from product where price >= all (select price from product);
    select id from customer c where exists (select from orders o where customer_id = c.id and exists (select from line where order_id = o.id and qty > c.id + 2));
    select order_id, no from line a where not exists (select from line b where b.order_id = a.order_id and b.qty > a.qty); select id from orders o where (select sum(qty) from line where order_id = o.id) > 6;
    select id, (select count(*) from product b where b.price < a.price) from product a; select id, array(select body from note where order_id = o.id order by id desc) from orders o;
    select id, (select max(x) from (select o.id as x union select qty from line where order_id = o.id) u) from orders o; select order_id, (select status from orders where id = order_id) from line group by order_id;
    select (select no) from line group by qty; select exists (select from line offset 5), exists (select count(*) from line where false);
    with big as (select * from line where qty > 2), top(q) as (select max(qty) from big) select no, q from big, top; with orders as (select 1 as id) select * from orders; with a as (select 1), a as (select 2) select 1`),
  'sets and lists':
    each(`select id from orders union select qty from line order by 1 desc limit 4; select qty from line except all select 3; select qty from line intersect all values (3), (3), (3); select null union select 1.5;
    select 1 union select 'a'::text; select 1 union select 1, 2; (select id from orders order by id limit 1) union all (select id from note order by id desc limit 1);
    values (1, 'a'), (2.5, null) order by 1 desc; values (1), (1, 2); select * from (values (1, 2)) v(a); select * from (values (1)) v(a, b); select;
    select * from generate_series(5, 1, -2); select * from unnest(array['a', 'b']) with ordinality u(x, n); select id, g from orders, generate_series(1, id) g where id < 3; select unnest(array[id, 0]) from orders;
    select d::date, count(id) from generate_series(date '2023-12-31', '2024-01-02', interval '1 day') d left join orders on due = d group by 1;
    select id, extra -> 'tags' ->> 0, extra ->> 'n' from customer; select value from customer, json_array_elements_text(extra -> 'tags')`),
  mistakes:
    each(`selec 1; select 'é' frm x y; select 'é', nope from orders; select * from nope; select x.id from orders; select id from orders, note; select orders.id from orders o;
    select nope(1); select id + true from orders; select * from orders where id; select * from orders where status = 'lost'; select * from orders where due = '2024-13-01'; select 1::nope; select due::int from orders; select *`),
};

/** In turn. Later ones depend on what earlier ones have written. */
export const WRITES = each(`insert into orders (id) values (5), (6) returning *;
  insert into orders (id, due) values (7, timestamp '2024-01-01 10:00'), (1, null);
  insert into orders values (8, 99); insert into orders (customer_id) values (1); insert into orders (id, nope) values (9, 1); insert into orders (id, id) values (9, 9);
  insert into orders (id) values (9, 1); insert into orders (id, due) values (9); insert into orders (id, due) values (9, 5); insert into orders default values;
  insert into line (order_id, no, product_id, qty) values (5, 1, 'A', 2.5), (6, 1, 'A', 0);
  insert into line (order_id, no, product_id) select o.id, 9, 'B' from orders o where id > 3 returning order_id, qty, (select price from product where id = product_id);
  insert into product values ('E', 1e6); insert into product values (5, '1.005', 2) returning *;
  insert into product values ('A', 1), ('F', 2), ('F', 3) on conflict do nothing returning *;
  insert into product as p values ('A', 1), ('B', 2), ('G', 3) on conflict (id) do update set price = p.price + excluded.price, weight = default where p.price < 100 returning *;
  insert into product values ('H', 1), ('H', 2) on conflict (id) do update set price = 0; insert into product values ('A', 1) on conflict (price) do nothing;
  insert into product values ('A', 1) on conflict do update set price = 0; insert into product values ('A', 1) on conflict (id) do update set price = price + 1;
  insert into customer (id, name, email) values (5, 'Dup', 'ann@example.com'); insert into customer (id, name, email) values (5, 'Dup', 'ann@example.com'), (6, 'New', null), (7, 'New', null) on conflict do nothing returning id;
  insert into customer (id, name, email) values (8, 'Anne', 'ann@example.com') on conflict (email) do update set name = excluded.name returning id, name;
  insert into customer (id, name, email) values (1, 'Other', 'other@example.com') on conflict on constraint email do nothing;
  update line set qty = qty * 2, serial = qty where product_id = 'C' returning *; update line set qty = qty - 2; update line set qty = 10 / (qty - 2); update line set qty = null;
  update line set (qty, serial) = (default, (select count(*) from line)) where order_id = 4 and no = 1 returning qty, serial; update orders set placed = placed + interval '1 microsecond' where id = 1 returning placed;
  update orders o set status = 'closed' from customer c, line where c.id = customer_id and order_id = o.id and c.country = 'GB' returning o.id, c.name; update orders set status = 'paid' where id = 99;
  update customer set email = 'bob@example.com' where id = 2; update customer set email = 'zoe@example.com', extra = '{"a":[null]}' where id = 2; update customer set country = 'XX';
  update note set order_id = 2 where id = 10 returning *; update product set price = price * 1.075 returning id, price; update orders set nope = 1; update orders set id = id where id = 2;
  update orders set due = due + 1 where id in (2, 2, 4, 99, null) returning id, due; update orders set due = null where id in (4.0, 2.5) and status <> 'open' returning id;
  update orders set due = null where id not in (1, 2) returning id; update orders set due = null where id = any('{}') returning id; update orders set due = null where id = any(null) returning id;
  update product set weight = 1 where id in ('A', 'a', 'C') returning id; update note set body = 'x' where id in (10, 12, 9223372036854775807) returning id;
  update orders o set status = 'paid' from customer c where c.id in (2, 3) and o.id in (2, 3) and c.id = o.id returning o.id, c.name;
    insert into line values (4, 20, 'A', default, 3) returning qty, no; insert into line values (4, 20, 'A'); insert into line values (4, 21, 'A', 0); insert into line values (4, 21, 'Z');
  update line set qty = qty + 5, serial = serial - 4 where no = 20 and order_id = 4 returning serial, qty; update line set qty = qty - 6 where order_id = 4 and no = 20; update line set qty = qty + null where order_id = 4 and no = 20;
  update line set serial = serial - 9223372036854775807 where order_id = 4 and no = 20; update line set serial = serial - 1 where order_id = 4 and no = 20; update line set qty = 1 - qty where order_id = 4 and no = 20;
  update line set qty = serial + 1 where order_id = 4 and no = 9; update line set qty = null where order_id = 4 and no = 77; update line set qty = 3 where order_id = 4 and no = 20 returning 1 / (qty - 3);
  update product set price = price + 0.25 where id = 'A' returning price; update product set price = price - 0.005 where id = 'A'; update product set price = price + 999999 where id = 'A';
  update product set price = (price + 0.25)::numeric(8, 1) where id = 'A'; update product set price = price::int + 1 where id = 'A'; update line set qty = qty + 0.5 where order_id = 4 and no = 1;
  update line set serial = (serial + 40000)::int2 where order_id = 4 and no = 1; update line set serial = serial - (-9223372036854775807 - 1) where order_id = 4 and no = 1; update line set serial = serial + 1 where order_id = 2 and no = 1 returning serial;
  update product set price = 1 from (select where false) nothing where id = 'A'; update note set order_id = 2 where id = 12 returning *; update note set body = 'none' where id = 99 returning id;
  update product set price = 1 where id = 'A' and id = 'C'; update product set price = 1 where id = 'A' and weight < 0; update product set price = 1 where id = null; update note set body = 'keyed' where id = 12 returning *;
  delete from line where order_id = 4 and no = 20; delete from line where order_id = 4 and no = 20; delete from note where id = 11; delete from product where id = 'C';
  delete from customer where id = 1; delete from orders where id = 1 returning *; delete from line using product p where p.id = product_id and p.price > 100 returning no, p.price;
  with unused as (select id from product except select product_id from line) delete from product where id in (select id from unused) returning id; delete from orders`);
