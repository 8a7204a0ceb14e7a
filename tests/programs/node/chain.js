// main calls a, which calls b, which calls c, and nothing else calls them.
"use strict";

function c(object, i) {
  object.text = "a" + i;
  return object.text.length + 1;
}

const b = (object, i) => c(object, i) + 1;
const a = (object, i) => b(object, i) + 1;

function main() {
  const object = { text: "" };
  for (let i = 0; i < 1.5e6; i++) a(object, i);
}

main();
