// In a comparison the graph is the second profile's. This finds each box's twin in the first.
import { Counts } from "./counts.js";
import { byId, element } from "./dom.js";
import { FlameTree } from "./flame_tree.js";
import { formatAmount } from "./measures.js";
import { resolveColors, swatch } from "./palette.js";

/** @import { Box } from "./flame_tree.js" */
/** @import { Profile } from "./profile.js" */

/**
 * What `jitscope diff` found for a function: its label, its samples before and after, the least
 * difference that counts, and the verdict.
 * @typedef {[string, number, number, number, string]} Judged
 */

/**
 * @typedef {object} Change In the second profile's samples.
 * @property {number} before
 * @property {number} after
 * @property {number} difference
 * @property {string} percent
 * @property {string} verdict
 * @property {string} shade The name of its colour.
 */

const DEVIATIONS = 3;
/** Shades get stronger at these fractions of the longer run. */
const SHADE_STEPS = [0.01, 0.05];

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

  /** @param {Profile} profile The first.
   * @param {Profile} later It gets the functions that are gone.
   * @param {{ scale: number, tolerance: number, names: string[] }} terms `scale`: what one of the
   *   first's samples weighs.
   * @param {{ whole: Judged, self: Judged[], total: Judged[] }} verdicts */
  constructor(profile, later, { scale, tolerance, names }, { whole, self, total }) {
    this.later = later;
    this.whole = whole;
    this.rows = {
      self: new Map(self.map((row) => [row[0], row])),
      total: new Map(total.map((row) => [row[0], row])),
    };
    this.counts = new Counts(profile, { threads: [], from: 0, to: 0 });
    this.keys = profile.functions.map(({ label }) => matchingKey(label));
    this.scale = scale;
    this.tolerance = tolerance;
    this.names = names;

    /** The function that has each key's row in the table. @type {Map<string, number>} */
    this.ids = new Map();
    later.functions.forEach(({ label }, id) => {
      if (id && !this.ids.has(matchingKey(label))) this.ids.set(matchingKey(label), id);
    });
    this.keys.forEach((label, id) => {
      if (id && !this.ids.has(label))
        this.ids.set(label, later.functions.push({ ...profile.functions[id], label }) - 1);
    });
  }

  /** A selection would apply to one profile only, so there is none. */
  takeOverPage() {
    /** @param {string} name */
    const shades = (name) => [0, 1, 2].map((step) => swatch(`${name}-${step}`));
    const [small, large] = SHADE_STEPS.map((step) => `${100 * step}%`);
    byId("legend").replaceChildren(
      element("span", { className: "tag" }, ...shades("slower"), "slower"),
      element("span", { className: "tag" }, ...shades("faster"), "faster"),
      element("span", { className: "tag" }, swatch("dust"), "within noise, or like the rest"),
      `Shades: by under ${small} of the run, up to ${large}, and more. `,
      "Widths and code are of the later run.",
    );
    const { percent, verdict } = this.#changeOfRow(this.whole);
    const runs = [this.counts.profile, this.later].flatMap(({ facts, measures }, i) => [
      element("span", { className: "muted" }, i ? "After" : "Before"),
      element("strong", {}, this.names[i]),
      element(
        "span",
        {},
        formatAmount(measures[0], facts.samples),
        i ? `: ${percent}, ${verdict}` : "",
      ),
      element("code", { className: "muted", title: facts.command }, facts.command),
    ]);
    byId("runs").append(...runs);
    byId("command").textContent = document.title = this.names.join(" → ");
    for (const id of ["timeline", "threads", "measure", "own"]) byId(id).hidden = true;
  }

  /** Returns the colour of each box of the tree. @param {FlameTree} tree */
  painter(tree) {
    const names = ["slower", "faster"].flatMap((name) => [0, 1, 2].map((i) => `${name}-${i}`));
    const colors = resolveColors([...names, "dust"]);
    return (/** @type {Box} */ box) => colors.at(names.indexOf(this.#changeOfBox(tree, box).shade));
  }

  /** @param {FlameTree} tree @param {Box} box */
  describe(tree, box) {
    const { before, percent, verdict } = this.#changeOfBox(tree, box);
    const origin = before ? ` from ${tree.counts.formatNumber(before)}` : "";
    return element("div", {}, `${percent}${origin}, ${verdict}`);
  }

  /** @param {Counts} counts @param {number} id */
  describeFunction(counts, id) {
    return /** @type {const} */ (["self", "total"]).map((kind) => {
      const { before, after, percent, verdict } = this.changeOf(id, kind);
      const amounts = [before, after].map((amount) => counts.formatNumber(amount));
      return `${kind} ${amounts.join(" → ")}${before || after ? `, ${percent}, ${verdict}` : ""}`;
    });
  }

  /** @param {number} id */
  hasRow(id) {
    const key = matchingKey(this.later.functions[id].label);
    return this.ids.get(key) === id && this.rows.total.has(key);
  }

  /** @param {number} id @param {"self" | "total"} kind */
  changeOf(id, kind) {
    const row = this.rows[kind].get(matchingKey(this.later.functions[id].label));
    return this.#changeOfRow(row ?? ["", 0, 0, 0, "noise"]);
  }

  /** @param {FlameTree} tree @param {Box} box */
  #changeOfBox(tree, box) {
    const before = this.#samplesBefore(tree, box);
    const same = this.#rowsOf(tree, box).find((row) => row[1] === before && row[2] === box.total);
    const noise = same?.[3] ?? Infinity;
    return this.#changeOfRow(["", before, box.total, noise, this.#verdict(tree, box)]);
  }

  /** @param {Judged} row @returns {Change} */
  #changeOfRow([, samples, after, noise, found]) {
    const before = samples * this.scale;
    const difference = after - before;
    const size = Math.abs(difference) / Math.max(this.whole[1] * this.scale, this.whole[2]);
    const step = SHADE_STEPS.filter((least) => size >= least).length;
    let percent = `${difference < 0 ? "" : "+"}${((100 * difference) / before).toFixed(1)}%`;
    if (!before || !after) percent = before ? "gone" : after ? "new" : "";
        const shade = found === "noise" ? "dust" : `${found}-${step}`;
    // A change beyond the noise has no verdict if all the program shares it.
    const excuse = Math.abs(difference) > noise ? "like the rest" : "within noise";
    const verdict = found === "noise" ? excuse : found;
    return { before, after, difference, percent, shade, verdict };
  }

/** @param {FlameTree} tree @param {Box} box */
  #samplesBefore(tree, box) {
    return this.#twinsOf(tree, box).reduce((sum, twin) => sum + twin.total, 0);
  }

  /** The self and total rows of a box's function. @param {FlameTree} tree @param {Box} box */
  #rowsOf(tree, box) {
    const key = matchingKey(tree.counts.profile.functions[box.function].label);
    return [this.rows.self.get(key), this.rows.total.get(key)].filter((row) => row !== undefined);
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
