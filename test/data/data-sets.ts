/** `facts` is what `schema push` must choose, or is told with `--facts`. Each aggregate is a query and its SQL. */
const PLAIN_SETS = [
  {
    name: 'chinook',
    facts: ['invoice_line', 'playlist_track'],
    aggregates: [
      {
        table: 'invoice_line',
        query: {
          where: { invoice: { customer: { support_rep: { employee: { last_name: 'Edwards' } } } } },
          groupBy: { artist: 'track.album.artist.name', year: { trunc: 'year', of: 'invoice.invoice_date' } },
          select: {
            revenue: { sum: { mul: ['unit_price', 'quantity'] } },
            buyers: { countDistinct: 'invoice.customer_id' },
          },
          orderBy: [{ artist: 'asc' }, { year: 'asc' }],
        },
        sql: `select artist.name as artist, date_trunc('year', invoice_date) as year,
            sum(invoice_line.unit_price * quantity) as revenue, count(distinct customer_id) as buyers
          from invoice_line join invoice using (invoice_id) join customer using (customer_id)
          join employee rep on rep.employee_id = support_rep_id join employee boss on boss.employee_id = rep.reports_to
          join track using (track_id) left join album using (album_id) left join artist using (artist_id)
          where boss.last_name = 'Edwards' group by 1, 2 order by 1, 2`,
      },
      {
        table: 'playlist_track',
        query: {
          groupBy: { playlist: 'playlist.name', genre: 'track.genre.name' },
          select: {
            length: { sum: 'track.milliseconds' },
            last: { max: 'track.name' },
            credited: { count: 'track.composer' },
          },
          orderBy: [{ playlist: 'asc' }, { genre: 'asc' }],
        },
        sql: `select playlist.name as playlist, genre.name as genre, sum(milliseconds) as length,
            max(track.name) as last, count(composer) as credited
          from playlist_track join playlist using (playlist_id) join track using (track_id) left join genre using (genre_id)
          group by 1, 2 order by 1, 2`,
      },
    ],
  },
  {
    name: 'sakila',
    facts: ['film_actor', 'film_category', 'payment'],
    // Its cycle makes the paths many. This length goes from a payment through staff and store, and back to staff.
    longestPath: 3,
    aggregates: [
      {
        table: 'payment',
        query: {
          groupBy: { manager: 'staff.store.manager_staff.last_name', rating: 'rental.inventory.film.rating' },
          select: { takings: { sum: 'amount' }, countries: { countDistinct: 'customer.address.city.country_id' } },
          orderBy: [{ manager: 'asc' }, { rating: 'asc' }],
        },
        sql: `select manager.last_name as manager, rating, sum(amount) as takings, count(distinct country_id) as countries
          from payment join staff using (staff_id) join store on store.store_id = staff.store_id
          join staff manager on manager.staff_id = manager_staff_id join customer using (customer_id)
          join address on address.address_id = customer.address_id join city using (city_id)
          left join rental using (rental_id) left join inventory using (inventory_id) left join film using (film_id)
          group by 1, 2 order by 1, 2`,
      },
    ],
  },
  {
    name: 'northwind',
    facts: ['customer_customer_demo', 'employee_territories', 'order_details', 'us_states'],
    aggregates: [
      {
        table: 'order_details',
        query: {
          where: { order: { order_date: { gte: '1997-01-01' } } },
          groupBy: { category: 'product.category.category_name', region: 'order.customer.region' },
          select: { units: { sum: 'quantity' }, dearest: { max: 'unit_price' }, first: { min: 'order.shipped_date' } },
          orderBy: [{ category: 'asc' }, { region: 'asc' }],
        },
        sql: `select category_name as category, customers.region, sum(quantity) as units,
            max(order_details.unit_price) as dearest, min(shipped_date) as first
          from order_details join orders using (order_id) left join customers using (customer_id)
          join products using (product_id) left join categories using (category_id)
          where order_date >= '1997-01-01' group by 1, 2 order by 1, 2`,
      },
      {
        table: 'employee_territories',
        query: {
          groupBy: { boss: 'employee.employees.last_name', region: 'territory.region.region_description' },
          select: { territories: { count: true } },
          orderBy: [{ boss: 'asc' }, { region: 'asc' }],
        },
        sql: `select boss.last_name as boss, region_description as region, count(*) as territories
          from employee_territories join employees using (employee_id) join territories using (territory_id)
          join region using (region_id) left join employees boss on boss.employee_id = employees.reports_to
          group by 1, 2 order by 1, 2`,
      },
    ],
  },
  {
    name: 'tpch',
    facts: ['lineitem', 'orders'],
    flags: ['--facts', 'orders,lineitem'],
    aggregates: [
      {
        table: 'lineitem',
        query: {
          where: { l_shipdate: { lte: '1998-09-02' } },
          groupBy: ['l_returnflag', 'l_linestatus'],
          select: {
            charge: { sum: { mul: ['l_extendedprice', { sub: [1, 'l_discount'] }, { add: [1, 'l_tax'] }] } },
            lines: { count: true },
          },
          orderBy: [{ l_returnflag: 'asc' }, { l_linestatus: 'asc' }],
        },
        sql: `select l_returnflag, l_linestatus, sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as charge,
            count(*) as lines
          from lineitem where l_shipdate <= '1998-09-02' group by 1, 2 order by 1, 2`,
      },
      {
        table: 'lineitem',
        query: {
          where: {
            orders: { customer: { nation: { region: { r_name: 'ASIA' } } } },
            partsupp: { part: { p_name: { like: '%green%' } } },
          },
          groupBy: { nation: 'partsupp.supplier.nation.n_name' },
          select: { profit: { sum: { sub: ['l_extendedprice', { mul: ['partsupp.ps_supplycost', 'l_quantity'] }] } } },
          orderBy: { profit: 'desc' },
          limit: 10,
        },
        sql: `select origin.n_name as nation, sum(l_extendedprice - ps_supplycost * l_quantity) as profit
          from lineitem join orders on o_orderkey = l_orderkey join customer on c_custkey = o_custkey
          join nation home on home.n_nationkey = c_nationkey join region on r_regionkey = home.n_regionkey
          join partsupp on (ps_partkey, ps_suppkey) = (l_partkey, l_suppkey) join part on p_partkey = ps_partkey
          join supplier on s_suppkey = ps_suppkey join nation origin on origin.n_nationkey = s_nationkey
          where r_name = 'ASIA' and p_name like '%green%' group by 1 order by 2 desc limit 10`,
      },
    ],
  },
];

/** An invoice's lines have a key of their own, so as facts of one partition they are partitioned outside it. */
const CHINOOK_BY_INVOICE = {
  ...PLAIN_SETS[0],
  facts: ['invoice', 'invoice_line'],
  flags: ['--facts', 'invoice,invoice_line'],
  aggregates: PLAIN_SETS[0].aggregates.filter(({ table }) => table === 'invoice_line'),
};

export const DATA_SETS = [...PLAIN_SETS, CHINOOK_BY_INVOICE];
