// The profile that src/export/html/samples.c writes, as flat arrays:
//
//   sample -> node -> frame -> function, code
//
// Row 0 of each table stands for the root above all stacks.
import { Column, RankedColumn } from "./block.js";
import { readMeasures } from "./measures.js";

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
 */
/**
 * @typedef {object} Frame A function in one compiled version.
 * @property {number} function
 * @property {Code} code
 * @property {boolean} inlined
 * @property {boolean} guessed
 * @property {number} category What colours it: an index into `categories`.
 */

const FRAME_INLINED = 1;
const FRAME_GUESSED = 2;
const FRAME_TRUNCATED = 4;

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
    this.categories = [...head.kinds, "inlined", "truncated", "root"];
    this.functions = readFunctions(block);
    this.frames = readFrames(block, this.categories);

    const written = readNodes(block, this.frames.length);
    this.nodes = arrangeNodes(written, this.frames, this.functions.length);
    this.samples = readSamples(block, this.nodes, this.frames.length);
    this.threads = readThreads(block, this.samples);
    this.measures = readMeasures(block, this.samples.weight);
    /** @type {Ratio[]} */
    this.ratios = head.ratios ?? [];
    /** @type {Slice[][]} */
    this.markers = head.markers ?? [];
    const last = this.samples.time.at(-1) ?? 0;
    this.duration = Math.max(this.facts.duration, last + head.tick);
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

/** @param {Block} block @param {ReturnType<typeof readSamples>} samples @returns {Thread[]} */
function readThreads({ head }, samples) {
  /** @type {Thread[]} */
  const threads = head.threads.map((/** @type {Thread} */ thread) => ({ ...thread, weight: 0 }));
  for (let i = 0; i < samples.count; i++) threads[samples.thread[i]].weight += samples.weight[i];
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
    owner: 0,
  }));
}

/** @param {Block} block @param {string[]} categories @returns {Frame[]} */
function readFrames(block, categories) {
  const { columns } = block;
  const codes = readCodes(block);
  const root = categories.indexOf("root");
  const code = { ...codes[0], id: 0, kind: root, size: 0, module: 0 };
  const frames = [{ function: 0, code, inlined: false, guessed: false, category: root }];
  for (let left = columns.frames.count() / 3; left > 0; left--) {
    const id = columns.frames.next();
    const code = codes[columns.frames.next() - 1];
    const flags = columns.frames.next();
    const inlined = Boolean(flags & FRAME_INLINED);
    if (flags & FRAME_TRUNCATED) code.kind = categories.indexOf("truncated");
    if (!inlined) code.owner = id;
    const category = inlined ? categories.indexOf("inlined") : code.kind;
    frames.push({ function: id, code, inlined, guessed: Boolean(flags & FRAME_GUESSED), category });
  }
  return frames;
}

/** The tree in the order of the file. @param {Block} block @param {number} frameCount */
function readNodes({ columns }, frameCount) {
  const count = columns.nodeFrameRanks.count() + 1;
  const frames = new RankedColumn(columns.nodeFrameRanks, columns.nodeFrameValues, frameCount);
  const parent = new Uint32Array(count);
  const frame = new Uint32Array(count);
  const growth = new Column(columns.sampleGrowth.bytes);
  for (let node = 1; node < count; ) {
    for (let i = 0, length = growth.next(); i < length; i++, node++) {
      parent[node] = node - 1 - (i ? 0 : columns.nodeParents.next());
      frame[node] = frames.next(frame[parent[node]]);
    }
  }
  return { count, parent, frame };
}

/**
 * Renumbers the tree in preorder, so that a subtree is the range from `node` up to `end[node]`.
 * Nothing here recurses: stacks may be deeper than the browser's own.
 * @param {ReturnType<typeof readNodes>} written @param {Frame[]} frames
 * @param {number} functionCount
 */
function arrangeNodes(written, frames, functionCount) {
  const { count } = written;
  const size = new Uint32Array(count).fill(1);
  for (let old = count - 1; old > 0; old--) size[written.parent[old]] += size[old];

  const table = () => new Uint32Array(count);
  const [renumbered, parent, end, frame] = [table(), table(), table(), table()];
  end[0] = 1;
  for (let old = 1; old < count; old++) {
    // Until a node has all its children, its `end` is where the next one goes.
    const above = renumbered[written.parent[old]];
    const node = (renumbered[old] = end[above]);
    end[above] += size[old];
    end[node] = node + 1;
    parent[node] = above;
    frame[node] = written.frame[old];
  }

  const functionOfFrame = Uint32Array.from(frames, (each) => each.function);
  const [owner, depth] = [table(), table()];
  const recursive = new Uint8Array(count);
  const activeUntil = new Uint32Array(functionCount);
  for (let node = 1; node < count; node++) {
    const id = (owner[node] = functionOfFrame[frame[node]]);
    depth[node] = depth[parent[node]] + 1;
    if (node < activeUntil[id]) recursive[node] = 1;
    else activeUntil[id] = end[node];
  }
  return { count, renumbered, parent, end, frame, function: owner, depth, recursive };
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
