// As chain.c.
"use strict";

const steps = "x = Math.imul(x, x) ^ 0x1235;".repeat(40);
const chain = new Function(`return function chain(x) { ${steps} return x >> 2; }`)();
let sink = 1;

function run() {
  for (let i = 0; i < 1000; i++) sink = chain(sink);
}

for (let i = 0; i < 3000; i++) run();
require("fs").writeSync(1, "ready\n");
for (;;) run();
