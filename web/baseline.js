// In a comparison the graph is the second profile's. This finds each box's twin in the first.
import { Counts } from "./counts.js";
import { byId, element } from "./dom.js";
import { FlameTree } from "./flame_tree.js";
import { resolveColors, swatch } from "./palette.js";

/** @import { Box } from "./flame_tree.js" */
/** @import { Profile } from "./profile.js" */

/**
 * What `jitscope diff` found for a function: its label, its samples before and after, the least
 * difference that counts, and the verdict.
 * @typedef {[string, number, number, number, string]} Judged
 */

const DEVIATIONS = 3;

/** A function has one label in both profiles, however it was crossed. @param {string} label */
function matchingKey(label) {
  return label.replace(/ \[guessed\]$/, "");
}

export class Baseline {
  /** @type {WeakMap<Box, Box[]>} */
  #twins = new WeakMap();
  /** @type {WeakMap<FlameTree, FlameTree>} */
  #trees = new WeakMap();
  /** @type {WeakMap<Box, string>} */
  #verdicts = new WeakMap();

  /** @param {Profile} profile
   * @param {{ scale: number, tolerance: number }} terms `scale`: what one of its samples weighs.
   * @param {{ whole: Judged, measures: Judged[][] }} verdicts */
  constructor(profile, { scale, tolerance }, { whole, measures }) {
    this.whole = whole;
    this.measures = measures.map((rows) => new Map(rows.map((row) => [row[0], row])));
    this.counts = new Counts(profile, { threads: [], from: 0, to: 0 });
    this.keys = profile.functions.map(({ label }) => matchingKey(label));
    this.scale = scale;
    this.tolerance = tolerance;
  }

  /** A selection would apply to one profile only, so there is none. */
  takeOverPage() {
    const entries = [["slower", "slower"], ["faster", "faster"], ["dust", "within noise"]];
    const legend = entries.map(([name, text]) =>
      element("span", { className: "tag" }, swatch(name), text),
    );
    byId("legend").replaceChildren(...legend, "Widths are from the second profile.");
    byId("timeline").hidden = byId("threads").hidden = byId("measure").hidden = true;
  }

  /** Returns the colour of each box of the tree. @param {FlameTree} tree */
  painter(tree) {
    const [slower, faster, same] = resolveColors(["slower", "faster", "dust"]);
    return (/** @type {Box} */ box) => {
      const verdict = this.#verdict(tree, box);
      return verdict === "noise" ? same : verdict === "slower" ? slower : faster;
    };
  }

  /** @param {FlameTree} tree @param {Box} box */
  describe(tree, box) {
    const before = this.#samplesBefore(tree, box) * this.scale;
    const difference = box.total - before;
    const percent = `${difference < 0 ? "" : "+"}${((100 * difference) / before).toFixed(1)}%`;
    const change = before ? `${percent} from ${tree.counts.formatNumber(before)}` : "new";
    const verdict = this.#verdict(tree, box).replace("noise", "within noise");
    return element("div", {}, `${change}, ${verdict}`);
  }

  /** @param {FlameTree} tree @param {Box} box */
  #samplesBefore(tree, box) {
    return this.#twinsOf(tree, box).reduce((sum, twin) => sum + twin.total, 0);
  }

  /** The self and total rows of a box's function. @param {FlameTree} tree @param {Box} box */
  #rowsOf(tree, box) {
    const key = matchingKey(tree.counts.profile.functions[box.function].label);
    return this.measures.map((rows) => rows.get(key)).filter((row) => row !== undefined);
  }

  /** A box that has all the samples of a row has its verdict.
   * @param {FlameTree} tree @param {Box} box @returns {string} */
  #verdict(tree, box) {
    const known = this.#verdicts.get(box);
    if (known) return known;
    if (!box.parent && tree.focus && tree.children(box).length)
      return this.#verdict(tree, tree.children(box)[0]);
    const samples = this.#samplesBefore(tree, box);
    const rows = box.parent ? this.#rowsOf(tree, box) : [this.whole];
    const same = rows.find(([, before, after]) => before === samples && after === box.total);
    const verdict = same?.[4] ?? this.#verdictOfPart(tree, box, samples);
    this.#verdicts.set(box, verdict);
    return verdict;
  }

  /**
   * Some of a function's calls can only share in a change that was found for it or for a box above.
   * Their part of its noise must not explain them, nor must counting.
   * @param {FlameTree} tree @param {Box} box @param {number} samples
   */
  #verdictOfPart(tree, box, samples) {
    const before = samples * this.scale;
    const difference = Math.abs(box.total - before);
    const verdict = box.total > before ? "slower" : "faster";
    const variance =
      (box.total + 1) * (1 - box.total / (tree.counts.all + 1)) +
      (samples + 1) * (1 - samples / (this.counts.all + 1)) * this.scale ** 2;
    if (difference <= Math.max(DEVIATIONS * Math.sqrt(variance) + 2, this.tolerance * before))
      return "noise";
    for (let above = box; above.parent; above = above.parent) {
      for (const [, rowBefore, rowAfter, noise, found] of this.#rowsOf(tree, above)) {
        const part = (before + box.total) / (rowBefore * this.scale + rowAfter);
        const isMost = Math.min(rowBefore / this.counts.all, rowAfter / tree.counts.all) > 0.95;
        if (found === verdict && !isMost && difference > noise * Math.max(part, Math.sqrt(part)))
          return verdict;
      }
    }
    return "noise";
  }

  /** @param {FlameTree} tree */
  #treeLike(tree) {
    const key = matchingKey(tree.counts.profile.functions[tree.focus].label);
    const focus = tree.focus && this.keys.indexOf(key, 1);
    const own = this.#trees.get(tree) ?? new FlameTree(this.counts, tree.inverted, focus);
    this.#trees.set(tree, own);
    return own;
  }

  /** @param {FlameTree} tree @param {Box} box */
  #twinsOf(tree, box) {
    const known = this.#twins.get(box);
    if (known) return known;
    const own = this.#treeLike(tree);
    const path = [];
    let above = box;
    for (; above.parent && !this.#twins.has(above); above = above.parent) path.push(above);
    let twins = this.#twins.get(above) ?? [own.root];
    for (const step of path.reverse()) {
      const key = matchingKey(tree.counts.profile.functions[step.function].label);
      const children = twins.flatMap((twin) => own.children(twin));
      twins = children.filter((child) => this.keys[child.function] === key);
      this.#twins.set(step, twins);
    }
    return twins;
  }
}
