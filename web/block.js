// Reads the blocks of data that src/export/html/block.c writes.
import { byId } from "./dom.js";

/** A sequence of LEB128 numbers. */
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

/** @typedef {{ head: any, columns: Record<string, Column> }} Block */

/** @param {string} id @returns {Promise<Block>} */
export async function readBlock(id) {
  const text = atob(byId(id).textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const whole = new Column(new Uint8Array(await new Response(stream).arrayBuffer()));

  const head = JSON.parse(new TextDecoder().decode(whole.nextBytes()));
  /** @type {Block["columns"]} */
  const columns = {};
  for (const name of head.columns) columns[name] = new Column(whole.nextBytes());
  return { head, columns };
}
