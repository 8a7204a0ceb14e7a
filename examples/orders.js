// The program of docs/explain.md: its orders come in sixteen shapes.
const FIELDS = ["gift", "coupon", "note", "express"];

function makeOrder(id) {
  const order = { id };
  FIELDS.forEach((field, bit) => { if (id & (1 << bit)) order[field] = true; });
  order.price = id % 100;
  return order;
}

function total(orders) {
  let sum = 0;
  for (const order of orders) sum += order.price;
  return sum;
}

const orders = Array.from({ length: 10000 }, (_, id) => makeOrder(id));
for (let round = 0; round < 20000; round++) total(orders);
