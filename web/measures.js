// What can be summed: all samples, those of threads in one state, or the counts of an event.
// src/export/html/measures.c writes them.
import { formatBytes, formatCount, formatShare, formatTime, plural } from "./dom.js";

/** @import { Block } from "./block.js" */
/** @import { Counts } from "./counts.js" */
/**
 * @typedef {object} Measure
 * @property {string} name
 * @property {string} label
 * @property {string} unit "samples", "count", "nanoseconds" or "bytes".
 * @property {number} [period] If it is wall time, the seconds that a weight of 1 stands for.
 * @property {Float64Array} weight By sample.
 * @property {number} whole What a selection is a share of.
 */
/** @typedef {{ heading: string, part: string, whole: string, scale: number }} Ratio */

/** @param {Float64Array} weight */
const sumOfWeights = (weight) => weight.reduce((a, b) => a + b, 0);

/** @param {Block} block @param {Float64Array} all @returns {Measure[]} */
export function readMeasures({ head, columns }, all) {
  const whole = sumOfWeights(all);
  const { unit, wallPeriod: period } = head.facts;
  const label = period ? "Wall time, in any state" : "All samples";
  /** @type {Measure[]} */
  const measures = [{ name: "", label, unit, period, weight: all, whole }];
  const states = head.states ? all.map(() => columns.sampleStates.next()) : all;
  for (const [state, name] of (head.states ?? []).entries()) {
    const weight = all.map((each, i) => (states[i] === state ? each : 0));
    measures.push({ name, label: `Only ${name}`, unit: "samples", period, weight, whole });
  }
  const idle = columns.sampleIdle.bytes;
  if (period && idle.includes(1)) {
    const weight = all.map((each, i) => (idle[i] ? 0 : each));
    measures.push({ name: "working", label: "All but idle", unit, period, weight, whole });
  }
  for (const { name, isClock } of head.events ?? []) {
    const weight = all.map(() => columns.sampleCounts.next());
    const unit = isClock ? "nanoseconds" : "count";
    measures.push({ name, label: `Count ${name}`, unit, weight, whole: sumOfWeights(weight) });
  }
  return measures;
}

/** For a column, whose unit is clear.
 * @param {{ unit: string, period?: number }} measure @param {number} amount */
export function formatNumber({ unit, period }, amount) {
  if (period) return formatTime(amount * period);
  if (unit === "bytes") return formatBytes(amount);
  return unit === "nanoseconds" ? formatTime(amount / 1e9) : formatCount(amount);
}

/** @param {{ name: string, unit: string, period?: number }} measure @param {number} amount */
export function formatAmount({ name, unit, period }, amount) {
  if (period) return `${formatTime(amount * period)} of wall time (${plural(amount, "sample")})`;
  if (unit === "samples") return plural(amount, "sample");
  return `${formatNumber({ unit }, amount)} ${name || (unit === "count" ? "objects" : "")}`.trim();
}

/** A function's states, counts and ratios, with all that it calls.
 * @param {Counts} counts @param {number} id */
export function describeMeasures(counts, id) {
  const { measures, ratios } = counts.profile;
  if (measures.length < 2) return [];
  const sums = counts.measuresUnder(id);
  /** @param {string} wanted */
  const sumOf = (wanted) => sums[measures.findIndex(({ name }) => name === wanted)];
  const amounts = measures.flatMap((measure, i) => {
    if (i === 0 || !sums[i] || measure.name === "working") return [];
    if (measure.unit !== "samples") return formatAmount(measure, sums[i]);
    return `${formatShare(sums[i], sums[0])} ${measure.name}`;
  });
  const quotients = ratios.flatMap(({ heading, part, whole, scale }) =>
    sumOf(whole) ? `${((scale * sumOf(part)) / sumOf(whole)).toFixed(2)} ${heading}` : [],
  );
  return [...amounts, ...quotients];
}
