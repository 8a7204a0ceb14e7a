// usage: churn.js MILLISECONDS ROUNDS STEPS, with --expose-gc.
// Makes functions that are alike but for their numbers, so that each gets a dead one's addresses.
// hostN calls only outerK with K % 7 == N, which calls only innerK. Each runs through a new
// closure, amid garbage. A full collection is forced after every ROUNDS of them.
"use strict";
const [milliseconds, rounds, steps] = process.argv.slice(2).map(Number);
const HOSTS = 7;

const hosts = Array.from({ length: HOSTS }, (_, n) =>
  (0, eval)(`(function host${n}(make, steps) { return make()(steps) + 1; })`),
);

function guest(k) {
  const id = String(k).padStart(7, "0");
  return (0, eval)(`() => function outer${id}(steps) {
    const inner${id} = (steps) => {
      let kept;
      for (let i = 0; i < steps; i++) globalThis.garbage = kept = [i, steps];
      return kept.length;
    };
    return inner${id}(steps) + 1;
  }`);
}

console.log(process.pid);
const lasting = Array.from({ length: 30 * HOSTS }, (_, k) => guest(k));
for (let k = 0; process.cpuUsage().user < 1000 * milliseconds; k++) {
  hosts[k % HOSTS](guest(k + lasting.length), steps);
  hosts[k % HOSTS](lasting[k % lasting.length], steps);
  if (k % rounds === 0) globalThis.gc();
}
