// Reads the blocks of data that src/export/html/block.c writes.
import { byId } from "./dom.js";

/** A sequence of LEB128 numbers, or of words. */
export class Column {
  at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  /** How many numbers it holds. */
  count() {
    let count = 0;
    for (let i = 0; i < this.bytes.length; i++) if (this.bytes[i] < 128) count++;
    return count;
  }

  next() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  words() {
    const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.bytes);
    return text.split("\n").slice(0, -1);
  }

  /** A size, then that many bytes. */
  nextBytes() {
    const size = this.next();
    return this.bytes.subarray(this.at, (this.at += size));
  }
}

/** Values written as their rank among those already seen in a context. */
export class RankedColumn {
  /** @param {Column} ranks @param {Column} values @param {number} contexts */
  constructor(ranks, values, contexts) {
    this.ranks = ranks;
    this.values = values;
    this.seen = Array.from({ length: contexts }, () => /** @type {number[]} */ ([]));
  }

  /** @param {number} context */
  next(context) {
    const seen = this.seen[context];
    const rank = this.ranks.next() || seen.push(this.values.next());
    return seen[rank - 1];
  }
}

/** @param {string} text */
function fromBase85(text) {
  const digits = new TextEncoder().encode(text);
  const words = new DataView(new ArrayBuffer(4 * Math.floor(digits.length / 5)));
  for (let group = 0; 4 * group < words.byteLength; group++) {
    let word = 0;
    for (let at = 5 * group + 4; at >= 5 * group; at--)
      word = word * 85 + (digits[at] === 126 ? 60 : digits[at]) - 40; // "~" stands for "<"
    words.setUint32(4 * group, word, true);
  }
  return new Uint8Array(words.buffer, 0, words.byteLength - Number(text.at(-1)));
}

/** @typedef {{ head: any, columns: Record<string, Column> }} Block */

/** @param {string} id @returns {Promise<Block>} */
export async function readBlock(id) {
  const packed = fromBase85(byId(id).textContent ?? "");
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const whole = new Column(new Uint8Array(await new Response(stream).arrayBuffer()));

  const head = JSON.parse(new TextDecoder().decode(whole.nextBytes()));
  /** @type {Block["columns"]} */
  const columns = {};
  for (const name of head.columns) columns[name] = new Column(whole.nextBytes());
  return { head, columns };
}
