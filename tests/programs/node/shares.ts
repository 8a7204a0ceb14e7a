// Spends three times as long in heavyWork as in lightWork.
interface Job {
  rounds: number;
}

type Seed = number;

function heavyWork(job: Job, seed: Seed): Seed {
  for (let i = 0; i < 3 * job.rounds; i++) seed = (seed * 31 + i) % 1009; // hot
  return seed;
}

const lightWork = (job: Job, seed: Seed): Seed => {
  for (let i = 0; i < job.rounds; i++) seed = (seed * 31 + i) % 1009; // hot
  return seed;
};

export function runJobs(job: Job): Seed {
  let seed = 1;
  for (let i = 0; i < 300; i++) seed = lightWork(job, heavyWork(job, seed));
  return seed;
}

// This keeps a minifier from moving each function into its caller.
globalThis.kept = [heavyWork, lightWork, runJobs];
console.log(runJobs({ rounds: 30000 }));
