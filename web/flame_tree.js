// The boxes of a flame graph. A profile may have millions of nodes and a screen shows a few
// thousand, so a box finds its children only when somebody asks for them.

/** @import { Counts } from "./counts.js" */

/** The nodes that have one path of functions, whichever compiled versions they ran in. */
export class Box {
  /** @type {Box[] | undefined} */
  children;
  /** @type {{ byCategory: Float64Array, guessed: number } | undefined} */
  mixture;
  /** @type {number[]} */
  nodes = [];
  /** Inverted, the node at which each member's walk towards the root began. @type {number[]} */
  origins = [];
  /** Its place along the axis, and its width, in samples. */
  start = 0;
  total = 0;

  /** @param {number} id Its function. @param {Box | null} parent */
  constructor(id, parent) {
    this.function = id;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }
}

export class FlameTree {
  /** @type {Map<number, number>} */
  #callsOfFocus = new Map();

  /**
   * @param {Counts} counts
   * @param {boolean} inverted Whether a box's children are its callers.
   * @param {number} focus If not 0, the tree starts at all calls of this function.
   */
  constructor(counts, inverted, focus) {
    this.counts = counts;
    this.nodes = counts.profile.nodes;
    this.inverted = inverted;
    this.focus = focus;
    /** Scratch space for #join(). @type {(Box | undefined)[]} */
    this.boxOfFunction = new Array(counts.profile.functions.length).fill(undefined);
    this.root = new Box(0, null);
    this.root.total = counts.all;
    if (focus) this.root.total = this.children(this.root)[0]?.total ?? 0;
  }

  /** The heaviest first. @param {Box} box */
  children(box) {
    if (box.children) return box.children;
    const children = (box.children = /** @type {Box[]} */ ([]));
    if (!box.parent) this.#joinRoots(box);
    else if (this.inverted) this.#joinCallers(box);
    else for (const node of box.nodes) this.#joinCallees(box, node);

    children.sort((a, b) => b.total - a.total || a.function - b.function);
    let start = box.start;
    for (const child of children) {
      this.boxOfFunction[child.function] = undefined;
      child.start = start;
      start += child.total;
    }
    return children;
  }

  /** The samples that end at the box. @param {Box} box */
  self(box) {
    return this.children(box).reduce((left, child) => left - child.total, box.total);
  }

  /** How the box's samples divide between tiers. @param {Box} box */
  mixture(box) {
    if (box.mixture) return box.mixture;
    const { profile } = this.counts;
    const byCategory = new Float64Array(profile.categories.length);
    let guessed = 0;
    if (!box.parent) byCategory[profile.frames[0].category] = box.total;
    for (let i = 0; i < box.nodes.length; i++) {
      const frame = profile.frameOf(box.nodes[i]);
      const weight = this.#weight(this.inverted ? box.origins[i] : box.nodes[i]);
      byCategory[frame.category] += weight;
      if (frame.guessed) guessed += weight;
    }
    return (box.mixture = { byCategory, guessed });
  }

  /** No box below this one is deeper than the result. @param {Box} box */
  deepest(box) {
    const { depth, end } = this.nodes;
    let below = 0;
    for (const node of box.nodes) {
      if (this.inverted) below = Math.max(below, depth[node] - 1);
      else for (let n = node; n < end[node]; n++) below = Math.max(below, depth[n] - depth[node]);
    }
    return box.depth + below;
  }

  /** A short name at any depth: one of the box's stacks, and how much of it.
   * @param {Box} box */
  address(box) {
    return box.parent ? `${(this.inverted ? box.origins : box.nodes)[0]}.${box.depth}` : "";
  }

  /** The box at an address or, if it has no samples now, the nearest above.
   * @param {string} address */
  find(address) {
    const [first, length] = address.split(".").map(Number);
    const path = [];
    for (let node = first; this.nodes.function[node] && path.length < length;) {
      path.push(this.nodes.function[node]);
      node = this.nodes.parent[node];
    }
    let box = this.root;
    for (const id of this.inverted ? path : path.reverse()) {
      const child = this.children(box).find((each) => each.function === id);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** @param {number} origin */
  #weight(origin) {
    if (!this.inverted) return this.counts.total(origin);
    return this.focus ? (this.#callsOfFocus.get(origin) ?? 0) : this.counts.self(origin);
  }

  /** A sample belongs to the innermost call, so that those in recursion show among the callers. */
  #findCallsOfFocus() {
    const { function: owner, end, count } = this.nodes;
    const calls = this.#callsOfFocus;
    for (let node = 1, open = /** @type {number[]} */ ([]); node < count; node++) {
      if (owner[node] !== this.focus) continue;
      while (node >= end[open[open.length - 1]]) open.pop();
      const [outer, total] = [open.at(-1), this.counts.total(node)];
      if (outer) calls.set(outer, (calls.get(outer) ?? 0) - total);
      calls.set(node, total);
      open.push(node);
    }
    return calls.keys();
  }

  /** @param {Box} root */
  #joinRoots(root) {
    if (this.focus && this.inverted) {
      for (const node of this.#findCallsOfFocus()) this.#join(root, node, node);
    } else if (this.focus) {
      const marks = new Uint8Array(this.boxOfFunction.length);
      marks[this.focus] = 1;
      for (const node of this.counts.outermost(marks)) this.#join(root, node, node);
    } else if (this.inverted) {
      for (let node = 1; node < this.nodes.count; node++) this.#join(root, node, node);
    } else {
      this.#joinCallees(root, 0);
    }
  }

  /** @param {Box} box @param {number} node */
  #joinCallees(box, node) {
    const { end } = this.nodes;
    for (let child = node + 1; child < end[node]; child = end[child]) this.#join(box, child, child);
  }

  /** @param {Box} box */
  #joinCallers(box) {
    for (let i = 0; i < box.nodes.length; i++) {
      const caller = this.nodes.parent[box.nodes[i]];
      if (caller) this.#join(box, caller, box.origins[i]);
    }
  }

  /** Adds a node to the right child of `parent`. @param {Box} parent @param {number} node
   * @param {number} origin */
  #join(parent, node, origin) {
    const weight = this.#weight(origin);
    if (!weight) return;
    const id = this.nodes.function[node];
    let box = this.boxOfFunction[id];
    if (!box) {
      box = this.boxOfFunction[id] = new Box(id, parent);
      parent.children?.push(box);
    }
    box.total += weight;
    box.nodes.push(node);
    if (this.inverted) box.origins.push(origin);
  }
}
