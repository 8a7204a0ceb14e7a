// In a comparison the graph is the second profile's. This finds each box's twin in the first.
import { Counts } from "./counts.js";
import { byId, element, formatCount } from "./dom.js";
import { FlameTree } from "./flame_tree.js";
import { resolveColors, swatch } from "./palette.js";

/** @import { Box } from "./flame_tree.js" */
/** @import { Profile } from "./profile.js" */

const DEVIATIONS = 3;

/** Leaves out what differs between runs, as `jitscope diff` does. @param {string} label */
function matchingKey(label) {
  if (label.startsWith("[unknown code at ")) return "[unknown code]";
  return label.replace(/^([A-Za-z_].* \(.*):\d+\)$/, "$1)");
}

export class Baseline {
  /** @type {WeakMap<Box, Box[]>} */
  #twins = new WeakMap();
  /** @type {WeakMap<FlameTree, FlameTree>} */
  #trees = new WeakMap();

  /** @param {Profile} profile
   * @param {{ scale: number, tolerance: number }} terms `scale`: what one of its samples weighs. */
  constructor(profile, { scale, tolerance }) {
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
      const { difference, counts } = this.#compare(tree, box);
      return !counts ? same : difference > 0 ? slower : faster;
    };
  }

  /** @param {FlameTree} tree @param {Box} box */
  describe(tree, box) {
    const { before, difference, counts } = this.#compare(tree, box);
    const percent = `${difference < 0 ? "" : "+"}${((100 * difference) / before).toFixed(1)}%`;
    const change = before ? `${percent} from ${formatCount(before)}` : "new";
    const verdict = !counts ? "within noise" : difference > 0 ? "slower" : "faster";
    return element("div", {}, `${change}, ${verdict}`);
  }

  /** @param {FlameTree} tree @param {Box} box */
  #compare(tree, box) {
    const samples = this.#twinsOf(tree, box).reduce((sum, twin) => sum + twin.total, 0);
    const before = samples * this.scale;
    const difference = box.total - before;
    const variance =
      (box.total + 1) * (1 - box.total / (tree.counts.all + 1)) +
      (samples + 1) * (1 - samples / (this.counts.all + 1)) * this.scale ** 2;
    const noise = Math.max(DEVIATIONS * Math.sqrt(variance) + 2, this.tolerance * before);
    return { before, difference, counts: Math.abs(difference) > noise };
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
