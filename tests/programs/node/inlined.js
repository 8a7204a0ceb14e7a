// usage: inlined.js [MILLISECONDS]. V8 inlines hotA and hotB, which take 75% and 25% of the time.
"use strict";

function hotA(x) {
  for (let i = 0; i < 3000; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >> 7);
  return x;
}

function hotB(x) {
  for (let i = 0; i < 1000; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >> 7);
  return x;
}

function outer(x) {
  x = hotA(x);
  return hotB(x);
}

function repeat(milliseconds) {
  const end = process.cpuUsage().user + 1000 * milliseconds;
  let x = 1;
  while (process.cpuUsage().user < end) for (let i = 0; i < 200; i++) x = outer(x);
}

function measured() {
  repeat(process.argv[2] ?? 1e6);
}

for (let i = 0; i < 30; i++) repeat(10);
console.log("ready");
measured();
