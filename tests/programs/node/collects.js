// Works, then collects. Prints the collection's percentage of the whole process's CPU time.
const seconds = () => process.cpuUsage().user / 1e6;
const live = Array.from({ length: 100_000 }, (_, i) => ({ i }));
let sink = live.length;

function work() {
  for (let i = 0; i < 5_000_000; i++) sink = (sink * 31 + i) | 0;
}

for (const end = seconds() + 1; seconds() < end; ) work();
const start = seconds();
while (seconds() < start + 0.6) globalThis.gc();
console.log(100 * (1 - start / seconds()), live.length);
