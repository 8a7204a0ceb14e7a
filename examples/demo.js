// A small workload for `./dev demo`. It keeps V8's interpreter, its compilers, its regular
// expressions and its native runtime busy, so that one flame graph shows them all.
"use strict";

/** @typedef {number | { operator: string, left: Expression, right: Expression }} Expression */

/** @param {number} depth @returns {string} */
function generate(depth) {
  if (depth === 0) return String(1 + Math.floor(Math.random() * 99));
  const operator = "+-*"[Math.floor(Math.random() * 3)];
  return `(${generate(depth - 1)} ${operator} ${generate(depth - 1)})`;
}

/** @param {string} text @returns {string[]} */
function tokenize(text) {
  return text.match(/\d+|[-+*()]/g) ?? [];
}

/** @param {string[]} tokens reversed, so that the next one is last @returns {Expression} */
function parse(tokens) {
  const token = tokens.pop();
  if (token !== "(") return Number(token);
  const left = parse(tokens);
  const operator = tokens.pop() ?? "+";
  const right = parse(tokens);
  tokens.pop();
  return { operator, left, right };
}

/** @param {Expression} expression @returns {number} */
function evaluate(expression) {
  if (typeof expression === "number") return expression;
  const left = evaluate(expression.left);
  const right = evaluate(expression.right);
  if (expression.operator === "*") return (left * right) % 1009;
  return expression.operator === "+" ? left + right : left - right;
}

/** @param {number} limit @returns {number} */
function countPrimes(limit) {
  const composite = new Uint8Array(limit);
  let count = 0;
  for (let n = 2; n < limit; n++) {
    if (composite[n]) continue;
    count++;
    for (let multiple = n * 2; multiple < limit; multiple += n) composite[multiple] = 1;
  }
  return count;
}

function main() {
  let rounds = 0;
  for (const end = Date.now() + 2000; Date.now() < end; rounds++) {
    const tree = parse(tokenize(generate(8)).reverse());
    evaluate(JSON.parse(JSON.stringify(tree)));
    countPrimes(20000);
  }
  console.log(`${rounds} rounds`);
}

main();
