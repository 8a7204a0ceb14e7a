// Spends its time in one loop, which holds a constant that no other code has.
"use strict";

/** @param {number} value @param {number} rounds */
function churn(value, rounds) {
  for (let i = 0; i < rounds; i++) // hot
    value = (Math.imul(value ^ (value >>> 7), 0x5bd1e995) + i) | 0; // hot
  return value;
}

let value = 1;
for (let round = 0; round < 2000; round++) value = churn(value, 100000);
console.log(`churned to ${value}`);
