// Keeps Node's memory there at its end, until its input closes.
"use strict";
const { readSync, writeSync } = require("fs");

process.on("exit", () => {
  writeSync(2, "ending\n");
  readSync(0, Buffer.alloc(1));
});
