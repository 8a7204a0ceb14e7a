// The annotated code that src/export/html/listings.c writes. A block is unpacked when first needed.
import { readBlock } from "./block.js";

/** @import { Block } from "./block.js" */
/**
 * @typedef {object} SourceFile
 * @property {string} name
 * @property {"found" | "changed" | "missing" | "withheld"} state
 * @property {Record<number, string | undefined>} lines Those that the page holds, by number.
 * @property {boolean} [cut] The page had no room for some.
 */
/**
 * @typedef {object} Source A line of a function.
 * @property {string} name The function's.
 * @property {SourceFile} file
 * @property {number} line
 * @property {Source} [caller] Where the function was inlined.
 */
/**
 * @typedef {object} Line An instruction, a piece of data, or a sampled place without bytes.
 * @property {number} offset
 * @property {boolean} isData
 * @property {boolean} startsBlock
 * @property {Source} [source]
 * @property {number} target The line that it jumps to, or -1.
 * @property {number} loop The header of the innermost loop around it, or -1.
 * @property {number} outerLoop In a header: that of the loop around this one, or -1.
 * @property {number} arrows Four masks of seven lanes: up, down, joined and incoming.
 * @property {number} calls Samples in what it called, over the whole profile.
 * @property {string} label
 * @property {string} heading
 * @property {string} text
 * @property {string} comment
 */
/**
 * @typedef {object} Listing
 * @property {Line[]} lines
 * @property {{ file: SourceFile, first: number, last: number }[]} ranges The source to show.
 * @property {string} missing Why there are no instructions, if there are none.
 * @property {string} sign What starts a comment.
 */

const LINE_DATA = 1;
const LINE_STARTS_BLOCK = 2;

export class Listings {
  /** @type {Map<number, Promise<Map<number, Listing>>>} */
  blocks = new Map();
  /** @type {Promise<Block> | undefined} */
  files;

  /** @param {Block} block The profile's. @param {string} suffix Of the ids of its other blocks. */
  constructor({ columns: { listingBlocks } }, suffix) {
    this.suffix = suffix;
    /** Empty if the profile has only names. */
    this.blockOfCode = new Uint32Array(listingBlocks.count()).map(() => listingBlocks.next());
    // The first block has the hottest code, which is what most people select first.
    const hottest = this.blockOfCode.indexOf(1);
    if (hottest >= 0) setTimeout(() => this.get(hottest), 100);
  }

  /** @param {number} code */
  async get(code) {
    const number = this.blockOfCode[code];
    const block = this.blocks.get(number) ?? this.#unpack(number);
    this.blocks.set(number, block);
    return /** @type {Listing} */ ((await block).get(code));
  }

  /** @param {number} number */
  async #unpack(number) {
    const block = readBlock(`listings-${number}${this.suffix}`);
    this.files ??= readBlock(`source-files${this.suffix}`);
    return readListings(await block, (await this.files).head.files);
  }
}

/** The innermost first. @param {Source | undefined} source */
export function inlineChain(source) {
  const chain = [];
  for (; source; source = source.caller) chain.push(source);
  return chain;
}

/** The headers of the loops around a line, the innermost first.
 * @param {Listing} listing @param {number} index */
export function loopsAround({ lines }, index) {
  const headers = [];
  for (let header = lines[index].loop; header >= 0; header = lines[header].outerLoop)
    headers.push(header);
  return headers;
}

/** @param {Block} block @param {SourceFile[]} files */
function readListings({ head, columns }, files) {
  /** @type {[string, number, number, number][]} */
  const rows = head.sources;
  /** @type {Source[]} */
  const sources = rows.map(([name, file, line]) => ({ name, file: files[file], line }));
  rows.forEach((row, i) => (sources[i].caller = sources[row[3] - 1]));
  const words = columns.words.words();

  let word = 0;
  /** @param {number} index @param {number} offset @returns {Line} */
  const readLine = (index, offset) => {
    const [flags, loop] = [columns.flags.next(), columns.loops.next() - 1];
    return {
      offset,
      isData: Boolean(flags & LINE_DATA),
      startsBlock: Boolean(flags & LINE_STARTS_BLOCK),
      source: sources[columns.sources.next() - 1],
      target: columns.targets.next() - 1,
      loop,
      outerLoop: loop === index ? columns.loops.next() - 1 : -1,
      arrows: columns.arrows.next(),
      calls: columns.calls.next(),
      label: words[word++],
      heading: words[word++],
      text: words[word++],
      comment: words[word++],
    };
  };

  /** @type {Map<number, Listing>} */
  const listings = new Map();
  for (const [code, count, missing, sign, ranges] of head.listings) {
    /** @type {Listing} */
    const listing = { lines: [], ranges: [], missing, sign };
    for (let i = 0, offset = 0; i < count; i++)
      listing.lines.push(readLine(i, (offset += columns.steps.next())));
    for (const [file, first, last] of ranges)
      listing.ranges.push({ file: files[file], first, last });
    listings.set(code, listing);
  }
  return listings;
}
