import fs from "node:fs";
import http from "node:http";
import { openOrders } from "./orders.mjs";

const orders = await openOrders(process.env.DATABASE_URL);
http
  .createServer(async ({ method, url }, response) => {
    if (method === "POST") await orders.place();
    response.end(url === "/orders" ? await orders.count() : fs.readFileSync("dist/index.html"));
  })
  .listen(3000);
