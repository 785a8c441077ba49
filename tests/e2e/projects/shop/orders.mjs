import pg from "pg";

export async function openOrders(connectionString) {
  const pool = new pg.Pool({ connectionString });
  await pool.query("CREATE TABLE IF NOT EXISTS orders (id serial)");
  return {
    place: () => pool.query("INSERT INTO orders DEFAULT VALUES"),
    count: async () => (await pool.query("SELECT count(*) FROM orders")).rows[0].count,
    close: () => pool.end(),
  };
}
