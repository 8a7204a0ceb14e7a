// The profile that src/export/html/samples.c writes, as flat arrays:
//
//   sample -> node -> frame -> function, code
//
// Row 0 of each table stands for the root above all stacks.
import { RankedColumn } from "./block.js";
import { readMeasures } from "./measures.js";
import { arrangeNodes, readNodes } from "./nodes.js";

/** @import { Block } from "./block.js" */
/** @import { Slice } from "./markers.js" */
/** @import { Ratio } from "./measures.js" */
/** @import { Facts } from "./quality.js" */
/**
 * @typedef {object} Thread A thread under one of its names.
 * @property {string} name
 * @property {string} process The name of its program.
 * @property {number} pid
 * @property {number} tid
 * @property {number} key What selects it: its tid, unless a busier one has that too.
 * @property {number} weight
 * @property {number} running The part of its weight in which it was on a CPU.
 * @property {number} activity Of all that it runs, or -1.
 * @property {string} [pool] The name that it shares with others, but for a number.
 */
/** @typedef {{ label: string, file: string, line: number }} ProfileFunction */
/**
 * @typedef {object} Code One compiled version of a function.
 * @property {number} id Its key among the listings.
 * @property {number} owner The function that it is a version of.
 * @property {number} kind
 * @property {string} tier
 * @property {number} module
 * @property {string} address
 * @property {number} size
 * @property {number} made
 * @property {number} freed
 * @property {boolean} late
 * @property {boolean} ambiguous
 * @property {boolean} hasLines
 */
/**
 * @typedef {object} Frame A function in one compiled version.
 * @property {number} function
 * @property {Code} code
 * @property {boolean} inlined
 * @property {boolean} guessed
 * @property {boolean} helper The runtime's or the system's, and not the program's own.
 * @property {number} category What colours it: an index into `categories`.
 */

const FRAME_INLINED = 1;
const FRAME_GUESSED = 2;
const FRAME_TRUNCATED = 4;
const FRAME_HELPER = 8;

export class Profile {
  /** @param {Block} block */
  constructor(block) {
    const { head } = block;
    /** @type {Facts} */
    this.facts = head.facts;
    /** @type {string[]} */
    this.modules = head.modules;
    /** The kinds of code, by their number, and then the frames that have a colour of their own.
     * @type {string[]} */
    this.categories = [...head.kinds, "inlined", "runtime", "truncated", "root"];
    this.functions = readFunctions(block);
    this.frames = readFrames(block, this.categories);

    /** @type {boolean} */
    this.hasRuntime = head.hasRuntime;
    /** Each has a function and a frame, which only the program's own stacks use.
     * @type {{ isOneFrame: boolean, frame: number }[]} */
    this.activities = head.activities.map(this.#addActivity, this);
    /** @type {(number[] | undefined)[]} */
    this.framesOfFunction = [];
    this.frames.forEach((frame, id) => (this.framesOfFunction[frame.function] ??= []).push(id));

    this.written = readNodes(block, this.frames.length);
    this.nodes = arrangeNodes(this.written, this.frames, this.functions.length);
    this.samples = readSamples(block, this.nodes, this.frames.length);
    this.measures = readMeasures(block, this.samples.weight);
    const running = this.measures.find(({ name }) => name === "running") ?? this.measures[0];
    this.threads = readThreads(block, this.samples, running.weight);
    /** In seconds, the longest wait that one sample stands for. */
    this.longestSample =
      this.facts.wallPeriod &&
      this.facts.wallPeriod * this.samples.weight.reduce((a, b) => Math.max(a, b), 0);
    /** @type {Ratio[]} */
    this.ratios = head.ratios ?? [];
    /** @type {Slice[][]} */
    this.markers = head.markers ?? [];
    const last = this.samples.time.at(-1) ?? 0;
    this.duration = Math.max(this.facts.duration, last + head.tick);
  }

  /** @param {{ name: string, isOneFrame: boolean }} activity */
  #addActivity({ name, isOneFrame }) {
    const id = this.functions.push({ label: `[${name}]`, file: "", line: 0 }) - 1;
    const [root] = this.frames;
    const category = this.categories.indexOf("runtime");
    const code = { ...root.code, kind: category };
    return { isOneFrame, frame: this.frames.push({ ...root, function: id, code, category }) - 1 };
  }

  /** @param {number} node */
  frameOf(node) {
    return this.frames[this.nodes.frame[node]];
  }

  /** The index of the first sample at or after a time. @param {number} time */
  sampleAt(time) {
    let [low, high] = [0, this.samples.count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.samples.time[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** @param {Block} block @param {ReturnType<typeof readSamples>} samples
 * @param {Float64Array} running */
function readThreads({ head }, samples, running) {
  /** @type {Thread[]} */
  const threads = head.threads;
  for (const thread of threads) thread.weight = thread.running = 0;
  for (let i = 0; i < samples.count; i++) {
    threads[samples.thread[i]].weight += samples.weight[i];
    threads[samples.thread[i]].running += running[i];
  }
  const taken = new Set();
  let spare = threads.reduce((largest, { tid }) => Math.max(largest, tid), 0);
  for (const thread of [...threads].sort((a, b) => b.weight - a.weight)) {
    thread.key = taken.has(thread.tid) ? ++spare : thread.tid;
    taken.add(thread.tid);
  }
  return threads;
}

/** @param {Block} block @returns {ProfileFunction[]} */
function readFunctions({ columns }) {
  const words = columns.functionWords.words();
  const functions = [{ label: "all", file: "", line: 0 }];
  for (let i = 0; i < words.length; i += 2)
    functions.push({ label: words[i], file: words[i + 1], line: columns.functionLines.next() });
  return functions;
}

/** @param {Block} block @returns {Code[]} */
function readCodes({ head, columns: { codeWords, codeNumbers } }) {
  const words = codeWords.words();
  const ticksInSecond = Math.round(1 / head.tick);
  return Array.from({ length: words.length / 2 }, (_, i) => ({
    tier: words[2 * i],
    address: words[2 * i + 1],
    id: codeNumbers.next(),
    kind: codeNumbers.next(),
    module: codeNumbers.next(),
    size: codeNumbers.next(),
    made: codeNumbers.next() / ticksInSecond,
    freed: codeNumbers.next() / ticksInSecond,
    late: Boolean(codeNumbers.next()),
    ambiguous: Boolean(codeNumbers.next()),
    hasLines: Boolean(codeNumbers.next()),
    owner: 0,
  }));
}

/** @param {Block} block @param {string[]} categories @returns {Frame[]} */
function readFrames(block, categories) {
  const { columns } = block;
  const codes = readCodes(block);
  const root = categories.indexOf("root");
  const code = { ...codes[0], id: 0, kind: root, size: 0, module: 0 };
  const plain = { inlined: false, guessed: false, helper: false };
  const frames = [{ function: 0, code, ...plain, category: root }];
  for (let left = columns.frames.count() / 3; left > 0; left--) {
    const id = columns.frames.next();
    const code = codes[columns.frames.next() - 1];
    const flags = columns.frames.next();
    const inlined = Boolean(flags & FRAME_INLINED);
    if (flags & FRAME_TRUNCATED) code.kind = categories.indexOf("truncated");
    if (!inlined) code.owner = id;
    const category = inlined ? categories.indexOf("inlined") : code.kind;
    const [guessed, helper] = [Boolean(flags & FRAME_GUESSED), Boolean(flags & FRAME_HELPER)];
    frames.push({ function: id, code, inlined, guessed, helper, category });
  }
  return frames;
}

/** @param {Block} block @param {ReturnType<typeof arrangeNodes>} nodes
 * @param {number} frameCount */
function readSamples({ head, columns }, nodes, frameCount) {
  const count = columns.sampleWeights.count();
  const samples = {
    count,
    node: new Uint32Array(count),
    frame: new Uint32Array(count),
    thread: new Uint32Array(count),
    line: new Uint32Array(count),
    time: new Float64Array(count),
    weight: new Float64Array(count),
    idle: new Uint8Array(columns.sampleIdle.bytes),
  };
  const { sampleLineRanks, sampleLineValues } = columns;
  const lines = new RankedColumn(sampleLineRanks, sampleLineValues, frameCount);
  const ticksInSecond = Math.round(1 / head.tick);
  for (let i = 0, ticks = 0, newest = 0; i < count; i++) {
    const growth = columns.sampleGrowth.next();
    samples.node[i] = nodes.renumbered[growth ? (newest += growth) : columns.sampleNodes.next()];
    samples.frame[i] = nodes.frame[samples.node[i]];
    samples.thread[i] = columns.sampleThreads.next();
    samples.line[i] = lines.next(samples.frame[i]);
    samples.time[i] = (ticks += columns.sampleTimes.next()) / ticksInSecond;
    samples.weight[i] = columns.sampleWeights.next();
  }
  return samples;
}
