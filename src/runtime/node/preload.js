// Node runs this before the program. It hides what jitscope's stand-in added; see stand_in.h.
"use strict";

const fs = require("fs");

// Our flags come first and end with this file. Programs hand execArgv on to their children.
const count = process.execArgv.indexOf(`--require=${__filename}`) + 1;
const ours = process.execArgv.splice(0, count);
delete require.cache[__filename];

function remove(path) {
  try {
    fs.unlinkSync(path);
  } catch {
    // The recorder, or the main thread, has done it.
  }
}

// Where V8 cannot be told a folder, the link to ours has this name.
const dump = `jit-${process.pid}.dump`;
if (ours.includes("--perf-prof") && !ours.includes(`--perf-prof-path=${__dirname}`)) remove(dump);

// If the recording ended while Node was starting, nobody else will remove these.
if (count > 0 && !fs.existsSync(`${__dirname}/note-${process.pid}`)) {
  remove(`${__dirname}/${dump}`);
  remove(`${__dirname}/v8-${process.pid}.log`);
  const mapIsOurs = ours.includes("--perf-basic-prof") && ours.includes("--no-logfile-per-isolate");
  if (mapIsOurs) remove(`/tmp/perf-${process.pid}.map`);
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
