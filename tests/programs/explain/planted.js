// One cause of slowness in each function. Usage: planted.js FUNCTION SECONDS
// The tests repeat each statement that says so, and look for the lines by their comments.
const many = (make) => Array.from({ length: 3000 }, (_, i) => make(i));
const alike = many((i) => ({ size: i }));
const unlike = many((i) => ({ [`key${i % 9}`]: 0, size: i }));
const actions = [(x) => x + 1, (x) => x ^ 5, (x) => x * 3, (x) => x >> 1];
const steps = many((i) => actions[i % actions.length]);

function clean() {
  let sum = 0;
  for (let i = 0; i < alike.length; i++) sum = (sum * 3 + alike[i].size) & 0xffff;
  return sum;
}

function shapes() {
  let sum = 0;
  for (let i = 0; i < unlike.length; i++) {
    sum += unlike[i].size; // shapes
  }
  return sum;
}

function targets() {
  let sum = 0;
  for (let i = 0; i < steps.length; i++) {
    sum += steps[i](i); // targets
  }
  return sum;
}

function large(x) {
  /* 45 times */ x = (x * 31 + (x >> 3)) & 0xffff;
  return x;
}

function callsLarge() {
  let sum = 0;
  for (let i = 0; i < 3000; i++) {
    sum += large(i); // callsLarge
  }
  return sum;
}

function huge() { let x = 1; // huge
  /* 4000 times */ x = (x * 31 + (x >> 3)) & 0xffff;
  return x;
}

class Point {
  size() {
    return 1;
  }
}
const points = many(() => new Point());
let nextChange = 0;

function extend() {
  if (Date.now() < nextChange) return;
  nextChange = Date.now() + 20;
  Point.prototype[`method${nextChange}`] = extend;
}

function changing() { let sum = 0; // changing
  for (let i = 0; i < points.length; i++) sum += points[i].size();
  // A caller that inlined it would be deoptimised with it.
  /* 45 times */ sum = (sum * 31 + (sum >> 3)) & 0xffff;
  Reflect.apply(new Proxy(extend, {}), null, []);
  return sum;
}

const cause = { clean, shapes, targets, callsLarge, huge, changing }[process.argv[2]];
console.log("ready");
for (const end = Date.now() + 1000 * process.argv[3]; Date.now() < end; ) {
  for (let i = 0; i < 10; i++) cause();
}
