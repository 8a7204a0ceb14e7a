// Spends time in each kind of code that V8 has, and prints what a profiler must not change.
"use strict";
const fs = require("fs");

// (func $spin (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
const wasm = Buffer.from(
  "0061736d0100000001050160017f0003020100070801047370696e00000a10010e000340200041016b22000d000b0b" +
    "000e046e616d6501070100047370696e",
  "hex",
);
const { spin } = new WebAssembly.Instance(new WebAssembly.Module(wasm)).exports;

function arithmetic() {
  let sum = 0;
  for (let i = 0; i < 100000; i++) sum = (sum * 31 + i) % 1009;
  return sum;
}

const text = "ab".repeat(300);
function matching() {
  return /(a|b)*c\d/.test(text);
}

function sorting() {
  return Array.from(text).sort((a, b) => (a < b ? -1 : 1));
}

function assembly() {
  spin(1000000);
}

function repeat(work) {
  const start = process.cpuUsage().user;
  while (process.cpuUsage().user - start < 120000) work();
}

console.log(process.argv0, process.execArgv, fs.readdirSync(".").filter((f) => /^[ij]/.test(f)));
matching(); // V8 interprets a pattern the first time
for (const work of [arithmetic, matching, sorting, assembly]) repeat(work);
