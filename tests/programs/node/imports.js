// WebAssembly with many functions, each of which calls JavaScript. fN is exported as "fN".
"use strict";
const COUNT = 100;

const number = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...number(n >> 7)]);
const sized = (bytes) => [...number(bytes.length), ...bytes];
const section = (id, items) => [id, ...sized([...number(items.length), ...items.flat()])];
const text = (name) => sized([...Buffer.from(name)]);
const each = (make) => Array.from({ length: COUNT }, (_, n) => make(n));

// (loop (call $work) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
const body = sized([0, 3, 0x40, 0x10, 0, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x0b]);
const binary = [
  ...[0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  ...section(1, [[0x60, 0, 0], [0x60, 1, 0x7f, 0]]),
  ...section(2, [[...text("js"), ...text("work"), 0, 0]]),
  ...section(3, each(() => 1)),
  ...section(7, each((n) => [...text(`f${n}`), 0, n + 1])),
  ...section(10, each(() => body)),
];

function work() {
  for (let i = 0; i < 100; i++) globalThis.sum = i;
}

const compiled = new WebAssembly.Module(new Uint8Array(binary));
const functions = new WebAssembly.Instance(compiled, { js: { work } }).exports;
(function measured() {
  each((n) => functions[`f${n}`](40000));
})();
