// Compiles large scripts, and runs each while it keeps the scavenger busy.
"use strict";
const padding = "// padding\n".repeat(30000);
globalThis.kept = [];
for (let n = 0; n < 150; n++) {
  const text = `${padding}(function large${n}() {
    for (let i = 0; i < 60000; i++) kept[i % 30000] = { i };
  })();`;
  require("vm").runInThisContext(Buffer.from(text).toString(), `large${n}.js`);
}
