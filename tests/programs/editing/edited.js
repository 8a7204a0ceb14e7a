// A function to edit. It answers each line of input with one.
"use strict";

const fs = require("fs");

function mix(x) {
  return (Math.imul(x ^ 0x1234, x) + 0x5678) | 0;
}

function warm() {
  for (let x = 0; x < 300000; x++) mix(x);
}

warm();
fs.writeSync(1, "ready\n");
const line = Buffer.alloc(16);
while (fs.readSync(0, line) > 0) {
  globalThis.gc?.();
  fs.writeSync(1, `${mix(7)}\n`);
}
