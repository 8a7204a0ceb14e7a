// The samples of some threads in a range of time, summed in the ways that the views need.
import { formatAmount, formatNumber } from "./measures.js";

/** @import { Measure } from "./measures.js" */
/** @import { Profile } from "./profile.js" */

export class Counts {
  /** @type {Float64Array | undefined} */
  #totalByFunction;

  /**
   * @param {Profile} profile
   * @param {{ threads: number[], from: number, to: number, measure?: string }} filter Zeros
   *   select everything.
   */
  constructor(profile, { threads, from, to, measure }) {
    const { samples, nodes, frames } = profile;
    this.profile = profile;
    this.measure = profile.measures.find(({ name }) => name === measure) ?? profile.measures[0];
    this.from = from;
    this.to = to || Infinity;
    this.first = profile.sampleAt(from);
    this.last = profile.sampleAt(this.to + profile.longestSample);
    const wanted = new Set(threads);
    this.hasThread = Uint8Array.from(profile.threads, ({ key }) =>
      Number(!wanted.size || wanted.has(key)),
    );

    // Running sums over the nodes in preorder give the total of any subtree by one subtraction.
    const before = (this.before = new Float64Array(nodes.count + 1));
    const selfByFrame = (this.selfByFrame = new Float64Array(frames.length));
    for (let i = this.first; i < this.last; i++) {
      const weight = this.#weightOf(i, this.measure);
      before[samples.node[i] + 1] += weight;
      selfByFrame[samples.frame[i]] += weight;
    }
    for (let node = 0; node < nodes.count; node++) before[node + 1] += before[node];
    this.all = before[nodes.count];

    this.selfByFunction = new Float64Array(profile.functions.length);
    this.selfByKind = new Float64Array(profile.categories.length);
    frames.forEach((frame, id) => {
      this.selfByFunction[frame.function] += selfByFrame[id];
      this.selfByKind[frame.code.kind] += selfByFrame[id];
    });
    this.largestSelf = this.selfByFunction.reduce((a, b) => Math.max(a, b));
  }

  /** How much of a sample is selected. One of wall time stands for periods that end at its time.
   * @param {number} sample @param {Measure} measure */
  #weightOf(sample, { weight, period }) {
    const { thread, time } = this.profile.samples;
    if (!this.hasThread[thread[sample]]) return 0;
    if (!period || weight[sample] < 2) return time[sample] < this.to ? weight[sample] : 0;
    /** @param {number} edge */
    const periodsAfter = (edge) => Math.floor((time[sample] - edge) / period) + 1;
    const inside = Math.min(this.from ? periodsAfter(this.from) : Infinity, weight[sample]);
    return Math.max(0, inside - Math.max(0, periodsAfter(this.to)));
  }

  /** An amount with its unit. @param {number} amount */
  format(amount) {
    return formatAmount(this.measure, amount);
  }

  /** The same for a column. @param {number} amount */
  formatNumber(amount) {
    return formatNumber(this.measure, amount);
  }

  /** Each measure's sum over the selected samples in or under a function; 0 is the root.
   * @param {number} id */
  measuresUnder(id) {
    const { samples, nodes, measures } = this.profile;
    const under = new Uint8Array(nodes.count);
    for (let node = 0; node < nodes.count; node++)
      under[node] = under[nodes.parent[node]] | Number(nodes.function[node] === id);
    return measures.map((measure) => {
      let sum = 0;
      for (let i = this.first; i < this.last; i++)
        if (under[samples.node[i]]) sum += this.#weightOf(i, measure);
      return sum;
    });
  }

  /** @param {number} node */
  self(node) {
    return this.before[node + 1] - this.before[node];
  }

  /** @param {number} node */
  total(node) {
    return this.before[this.profile.nodes.end[node]] - this.before[node];
  }

  /** The largest first. @param {number} id @returns {[string, number][]} */
  selfByCategory(id) {
    const { frames, categories, framesOfFunction } = this.profile;
    const sums = new Map();
    for (const frame of framesOfFunction[id] ?? []) {
      const name = categories[frames[frame].category];
      sums.set(name, (sums.get(name) ?? 0) + this.selfByFrame[frame]);
    }
    return [...sums].sort((a, b) => b[1] - a[1]);
  }

  /** A sample counts once for a function, however often its stack holds it. */
  get totalByFunction() {
    if (this.#totalByFunction) return this.#totalByFunction;
    const { nodes, functions } = this.profile;
    const totals = new Float64Array(functions.length);
    for (let node = 0; node < nodes.count; node++)
      if (!nodes.recursive[node]) totals[nodes.function[node]] += this.total(node);
    return (this.#totalByFunction = totals);
  }

  /**
   * The outermost nodes with samples whose function is marked.
   * @param {Uint8Array} marks By function.
   */
  outermost(marks) {
    const { nodes } = this.profile;
    const found = [];
    for (let node = 1; node < nodes.count;) {
      if (!marks[nodes.function[node]]) {
        node++;
        continue;
      }
      if (this.total(node) > 0) found.push(node);
      node = nodes.end[node];
    }
    return found;
  }

  /** The samples taken at each line of a listing. @param {number} codeId @param {number} length */
  byLine(codeId, length) {
    const { frame, line } = this.profile.samples;
    const inCode = Uint8Array.from(this.profile.frames, ({ code }) => Number(code.id === codeId));
    const counts = new Float64Array(length);
    for (let i = this.first; i < this.last; i++)
      if (inCode[frame[i]]) counts[line[i]] += this.#weightOf(i, this.measure);
    return counts;
  }
}

/**
 * Marks the functions whose label holds the text, or matches it as a regular expression.
 * Trying both lets `operator[]` and `^java\.` each do what was meant.
 * @param {Profile} profile @param {string} text
 */
export function matchFunctions(profile, text) {
  const literal = text.toLowerCase();
  let pattern = /$./;
  try {
    pattern = new RegExp(text, "i");
  } catch {
    // It is only text, then.
  }
  return Uint8Array.from(profile.functions, ({ label }, id) =>
    Number(id > 0 && (label.toLowerCase().includes(literal) || pattern.test(label))),
  );
}
