// Node runs this before the program. It hides what jitscope's stand-in added; see stand_in.h.
"use strict";

const fs = require("fs");

// Our flags come first and end with this file. Programs hand execArgv on to their children.
const count = process.execArgv.indexOf(`--require=${__filename}`) + 1;
const ours = process.execArgv.splice(0, count);
delete require.cache[__filename];

if (ours.includes("--perf-prof")) {
  try {
    const link = `jit-${process.pid}.dump`;
    if (fs.readlinkSync(link).startsWith(__dirname)) fs.unlinkSync(link);
  } catch {
    // This is a worker, and the main thread has removed it.
  }
}

// After Node 20, a child with our options writes a log, and prints it if it cannot make a file.
if (process.env.NODE_OPTIONS && parseInt(process.versions.node) > 20) {
  try {
    fs.accessSync(".", fs.constants.W_OK);
  } catch {
    const rest = process.env.NODE_OPTIONS.replace("--perf_basic_prof_only_functions ", "");
    process.env.NODE_OPTIONS = rest;
  }
}
