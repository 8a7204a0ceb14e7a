// Runs a busy function in a worker and in a forked child, or in itself until it is killed.
"use strict";
const { fork } = require("child_process");
const { Worker, isMainThread } = require("worker_threads");

function busy(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1009;
  return sum;
}

function inWorker() {
  console.log("worker", process.execArgv, busy(2e7));
}

function inChild() {
  console.log("child", process.execArgv, busy(2e7));
}

function untilKilled() {
  for (let i = 0; i < 200; i++) busy(1e5);
  process.kill(process.pid, "SIGKILL");
}

function forEver() {
  console.log("ready");
  for (;;) busy(1e5);
}

if (!isMainThread) inWorker();
else if (process.argv[2]) ({ inChild, untilKilled, forEver })[process.argv[2]]();
else {
  const worker = new Worker(__filename, { name: "a worker with a long name" });
  worker.on("exit", () => fork(__filename, ["inChild"]));
}
