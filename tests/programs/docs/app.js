// What the docs call app.js. It works for 200 ms, or for as many as it is given.
"use strict";

/** @param {string} text */
function parse(text) {
  let value = 0;
  for (let i = 0; i < text.length; i++) value = (value * 10 + text.charCodeAt(i)) | 0;
  return value;
}

const digits = "1234567890".repeat(20000);
console.log(parse(digits));
for (const end = Date.now() + Number(process.argv[2] ?? 200); Date.now() < end; ) parse(digits);
