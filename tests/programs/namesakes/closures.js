function spin(milliseconds) {
  let sum = 0;
  for (const end = process.cpuUsage().user + 1000 * milliseconds; process.cpuUsage().user < end; )
    for (let i = 0; i < 200000; i++) sum = (sum * 31 + i) | 0;
  return sum;
}
const one = { run: () => spin(40) + 1 };
const two = { run: () => spin(120) + 1 };
for (const task of [one.run, two.run, () => spin(40) + 1, () => spin(120) + 1]) task();
