// The tree of a profile's stacks, as flat arrays.
import { Column, RankedColumn } from "./block.js";

/** @import { Block } from "./block.js" */
/** @import { Frame } from "./profile.js" */

/** The tree in the order of the file. @param {Block} block @param {number} frameCount */
export function readNodes({ columns }, frameCount) {
  const count = columns.nodeFrameRanks.count() + 1;
  const frames = new RankedColumn(columns.nodeFrameRanks, columns.nodeFrameValues, frameCount);
  const parent = new Uint32Array(count);
  const frame = new Uint32Array(count);
  const activity = new Uint8Array(count);
  const growth = new Column(columns.sampleGrowth.bytes);
  for (let node = 1; node < count;) {
    for (let i = 0, length = growth.next(); i < length; i++, node++) {
      parent[node] = node - 1 - (i ? 0 : columns.nodeParents.next());
      frame[node] = frames.next(frame[parent[node]]);
      activity[node] = (columns.nodeActivities.next() || activity[parent[node]] + 1) - 1;
    }
  }
  return { count, parent, frame, activity };
}

/**
 * Renumbers the tree in preorder, so that a subtree is the range from `node` up to `end[node]`.
 * Nothing here recurses: stacks may be deeper than the browser's own.
 * @param {{ count: number, parent: ArrayLike<number>, frame: ArrayLike<number> }} written
 * @param {Frame[]} frames
 * @param {number} functionCount
 */
export function arrangeNodes(written, frames, functionCount) {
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
