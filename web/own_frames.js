// A profile with only the program's own frames, as src/view/activity/own_frames.c makes it.
import { arrangeNodes } from "./nodes.js";

/** @import { Profile } from "./profile.js" */

/** It shares all but its stacks with the profile that has every frame.
 * @param {Profile} profile @returns {Profile} */
export function keepOwnFrames(profile) {
  const { frames, activities, samples, threads } = profile;
  const tree = { count: 1, parent: [0], frame: [0] };
  /** @type {Map<number, number>} */
  const known = new Map();
  /** @param {number} parent @param {number} frame */
  const childOf = (parent, frame) => {
    const key = parent * frames.length + frame;
    if (!known.has(key)) {
      known.set(key, tree.count++);
      tree.parent.push(parent);
      tree.frame.push(frame);
    }
    return /** @type {number} */ (known.get(key));
  };

  const leaves = foldNodes(profile, childOf);
  const roots = activities.map(({ frame }) => childOf(0, frame));
  const nodes = arrangeNodes(tree, frames, profile.functions.length);
  const node = samples.node.map((old, i) => {
    const activity = samples.idle[i] ? activities.length - 1 : threads[samples.thread[i]].activity;
    return nodes.renumbered[roots[activity] ?? leaves[old]];
  });
  const frame = node.map((each) => nodes.frame[each]);
  return Object.assign(Object.create(profile), { nodes, samples: { ...samples, node, frame } });
}

/** For each node, the new one that gets its samples.
 * @param {Profile} profile @param {(parent: number, frame: number) => number} childOf */
function foldNodes({ written, nodes, frames, activities, categories }, childOf) {
  const [kept, leaves] = [new Uint32Array(written.count), new Uint32Array(written.count)];
  const hasOwnFrame = new Uint8Array(written.count);
  const truncated = categories.indexOf("truncated");
  for (let node = 1; node < written.count; node++) {
    const [parent, frame] = [written.parent[node], written.frame[node]];
    const activity = activities[written.activity[node]];
    const isKept = !frames[frame].helper && !activity.isOneFrame;
    kept[node] = isKept ? childOf(kept[parent], frame) : kept[parent];
    hasOwnFrame[node] =
      hasOwnFrame[parent] | Number(isKept && frames[frame].category !== truncated);
    const isNamed = activity.isOneFrame || !hasOwnFrame[node];
    leaves[nodes.renumbered[node]] = isNamed ? childOf(kept[node], activity.frame) : kept[node];
  }
  return leaves;
}
