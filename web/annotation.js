// One listing with the samples that are selected: by instruction, by loop and by line of source.
import { inlineChain, loopsAround } from "./listing.js";

/** @import { Counts } from "./counts.js" */
/** @import { Listing, Source, SourceFile } from "./listing.js" */
/** @import { Code } from "./profile.js" */
/**
 * @typedef {object} SourceRow
 * @property {SourceFile} file
 * @property {number} line 0 in the title above a range.
 * @property {number} samples With those of the code that was inlined here.
 * @property {number} calls
 * @property {number[]} members The lines of the listing that came from it.
 */

export class Annotation {
  /** @type {SourceRow[]} */
  rows = [];
  /** @type {Map<SourceFile, Map<number, number>>} */
  #rowIndexes = new Map();

  /** @param {Listing} listing @param {Code} code @param {Counts} counts */
  constructor(listing, code, counts) {
    const { lines } = listing;
    this.listing = listing;
    this.code = code;
    this.counts = counts;
    /** The page has samples in calls only as totals, which would be untrue of a selection. */
    const isAll = !counts.measure.name && counts.all === counts.profile.facts.samples;
    this.showsCalls = isAll && lines.some((l) => l.calls);

    this.samples = counts.byLine(code.id, lines.length);
    this.total = this.samples.reduce((a, b) => a + b, 0);
    /** The lines that have samples, or else calls, the hottest first. */
    this.hottest = [...lines.keys()]
      .filter((i) => this.samples[i] || lines[i].calls)
      .sort((a, b) => this.samples[b] - this.samples[a] || lines[b].calls - lines[a].calls);

    this.loopSamples = new Float64Array(lines.length);
    for (const index of this.hottest)
      for (const header of loopsAround(listing, index))
        this.loopSamples[header] += this.samples[index];
    this.#addRows();
    lines.forEach((line, index) => {
      for (const row of this.rowsOf(index).map((each) => this.rows[each])) {
        row.samples += this.samples[index];
        row.calls += line.calls;
        row.members.push(index);
      }
    });
  }

  /** The rows of source that a line came from, the innermost first. @param {number} index */
  rowsOf(index) {
    const chain = inlineChain(this.listing.lines[index]?.source);
    const rows = chain.map(({ file, line }) => this.#rowIndexes.get(file)?.get(line) ?? -1);
    return [...new Set(rows)].filter((row) => row >= 0);
  }

  /** The hottest line that came from a function that was inlined here, or else of all.
   * @param {string} label */
  entrance(label) {
    /** @param {Source} source */
    const isWanted = ({ name, caller }) =>
      caller && (label === name || label.startsWith(`${name} (`));
    const { lines } = this.listing;
    const inside = this.hottest.find((index) => inlineChain(lines[index].source).some(isWanted));
    return inside ?? this.hottest[0] ?? 0;
  }

  #addRows() {
    for (const { file, first, last } of this.listing.ranges) {
      const isNew = !this.#rowIndexes.has(file);
      const indexes = this.#rowIndexes.get(file) ?? new Map();
      this.#rowIndexes.set(file, indexes);
      if (isNew || file.lines[first] !== undefined)
        this.rows.push({ file, line: 0, samples: 0, calls: 0, members: [] });
      for (let line = first; line <= last; line++)
        indexes.set(line, this.rows.push({ file, line, samples: 0, calls: 0, members: [] }) - 1);
    }
  }
}
