// Where in a flame graph the functions are that a search found.

/** @import { Box, FlameTree } from "./flame_tree.js" */

/** Enter visits no more than these. */
const MOST_MATCHES = 200;

export class Matches {
  /** @type {Box[] | undefined} */
  #boxes;

  /** @param {FlameTree} tree @param {Uint8Array} marks By function. */
  constructor(tree, marks) {
    this.tree = tree;
    this.marks = marks;
    const { count, parent, function: owner } = tree.nodes;
    /** By node: whether the graph has a match further out from it. */
    const leads = (this.leads = new Uint8Array(count));
    if (tree.inverted) {
      for (let node = 1; node < count; node++)
        leads[node] = leads[parent[node]] | marks[owner[parent[node]]];
    } else {
      for (let node = count - 1; node > 0; node--)
        if (leads[node] || (marks[owner[node]] && tree.counts.total(node))) leads[parent[node]] = 1;
    }
  }

  /** Whether there is a match somewhere below the box. @param {Box} box */
  areBelow(box) {
    return !box.parent || box.nodes.some((node) => this.leads[node]);
  }

  /** The outermost boxes that match, the widest first. */
  get boxes() {
    if (this.#boxes) return this.#boxes;
    const found = (this.#boxes = /** @type {Box[]} */ ([]));
    const pending = [this.tree.root];
    for (let box; found.length < MOST_MATCHES && (box = pending.pop());) {
      if (this.marks[box.function]) found.push(box);
      else
        for (const child of this.tree.children(box))
          if (this.marks[child.function] || this.areBelow(child)) insertByTotal(pending, child);
    }
    return found;
  }
}

/** @param {Box[]} ascending @param {Box} box */
function insertByTotal(ascending, box) {
  const lighter = ascending.findLastIndex(({ total }) => total < box.total);
  ascending.splice(lighter + 1, 0, box);
}
