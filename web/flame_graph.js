// Draws a FlameTree, root on top, on a canvas that covers only the rows in view.
import { byId, element, formatShare, freshContext } from "./dom.js";
import { fitLabel } from "./labels.js";
import { describeMixture, resolveColors } from "./palette.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @import { Baseline } from "./baseline.js" */
/** @import { Box, FlameTree } from "./flame_tree.js" */
/** @import { Matches } from "./matches.js" */
/** @import { Store } from "./state.js" */
/** @typedef {{ x: number, width: number, depth: number, box?: Box }} Placed No box: many. */

const BOX_HEIGHT = 18;
const NARROWEST_BOX = 1.5;
const NARROWEST_LABEL = 28;

export class FlameGraph {
  scroller = byId("flame");
  canvas = byId("flame-canvas", HTMLCanvasElement);
  /** @type {Placed[]} */
  placed = [];
  /** @type {{ tree: FlameTree, zoom: Box, cursor: Box, matches: Matches | null } | undefined} */
  shown;
  /** @type {WeakMap<Box, number>} */
  deepest = new WeakMap();

  /** @param {Store} store @param {Baseline} [baseline] If given, colours show the change. */
  constructor(store, baseline) {
    this.baseline = baseline;
    this.store = store;
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    this.scroller.onscroll = () => this.draw();
    this.scroller.onkeydown = (event) => this.#press(event);
    this.canvas.onmousemove = (event) => this.#hover(event);
    this.canvas.onmouseleave = hideTooltip;
    this.canvas.onclick = (event) => {
      const box = this.#placedAt(event)?.box;
      if (box) store.go(this.#selecting(box, !event.shiftKey));
    };
  }

  /** @param {FlameTree} tree @param {Matches | null} matches */
  show(tree, matches) {
    const before = this.shown;
    const { zoom, frame } = this.store.state;
    const cursor = tree.find(frame || zoom);
    this.shown = { tree, matches, zoom: tree.find(zoom), cursor };
    if (before?.cursor !== cursor) this.#reveal(cursor);
    this.draw();
    if (matches && matches !== before?.matches && (before || !frame)) this.#revealMatch(matches);
    const lines = this.#describe(cursor).map((line) => line.textContent);
    byId("flame-status").textContent = lines.join(". ");
  }

  /** Selects the next box that matches, from the widest on. @param {number} step */
  selectMatch(step) {
    if (!this.shown?.matches?.boxes.length) return;
    const { tree, cursor, matches } = this.shown;
    const { boxes } = matches;
    const at = boxes.indexOf(cursor);
    const next = /** @type {Box} */ (
      boxes.at(at < 0 ? Math.min(step, 0) : (at + step) % boxes.length)
    );
    // Zoom no further than it takes to read the box.
    const widest = (next.total * this.scroller.clientWidth) / NARROWEST_LABEL;
    let zoom = next;
    while (zoom.parent && zoom.parent.total <= widest) zoom = zoom.parent;
    const frame = tree.address(next);
    this.store.adjust({ frame, function: next.function, zoom: tree.address(zoom) });
    this.#reveal(next);
  }

  /** Scrolls to the widest match, unless one is in view. @param {Matches} matches */
  #revealMatch({ marks, boxes }) {
    if (!boxes.length || this.placed.some(({ box }) => box && marks[box.function])) return;
    this.#reveal(boxes[0]);
    this.draw();
  }

  /** @param {Placed} placed */
  #opacity({ box, depth }) {
    const { matches, zoom } = /** @type {NonNullable<typeof this.shown>} */ (this.shown);
    if (!matches) return depth >= zoom.depth ? 1 : 0.3;
    if (box && matches.marks[box.function]) return 1;
    return box && matches.areBelow(box) ? 0.55 : 0.18;
  }

  draw() {
    hideTooltip();
    const { clientWidth, clientHeight, scrollTop } = this.scroller;
    if (!this.shown || !clientWidth) return;
    const { tree, cursor } = this.shown;
    const { categories, functions } = tree.counts.profile;
    const rows = this.#place(scrollTop / BOX_HEIGHT - 1, (scrollTop + clientHeight) / BOX_HEIGHT);
    byId("flame-extent").style.height = `${Math.max(rows * BOX_HEIGHT + 8, clientHeight)}px`;

    const context = freshContext(this.canvas, clientWidth, clientHeight);
    const colors = resolveColors(categories);
    const [ink, dust] = resolveColors(["text", "dust"]);
    const colorOfChange = this.baseline?.painter(tree);
    for (const { x, width, depth, box } of this.placed) {
      const y = depth * BOX_HEIGHT - scrollTop;
      const inner = width > 3 ? width - 1 : width - 0.5;
      context.globalAlpha = this.#opacity({ x, width, depth, box });
      context.fillStyle = dust;
      if (!box) {
        context.fillRect(x, y, Math.max(inner, 0.5), BOX_HEIGHT - 1);
        continue;
      }
      const { byCategory, guessed } = tree.mixture(box);
      for (let category = 0, left = x; category < colors.length; category++) {
        const part = (inner * byCategory[category]) / box.total;
        if (!part) continue;
        context.fillStyle = colorOfChange?.(box) ?? colors[category];
        context.fillRect(left, y, part, BOX_HEIGHT - 1);
        left += part;
      }
      context.fillStyle = ink;
      for (let dash = 0, end = (inner * guessed) / box.total; dash < end; dash += 6)
        context.fillRect(x + dash, y + BOX_HEIGHT - 2, Math.min(3, end - dash), 1);
      context.globalAlpha = Math.max(context.globalAlpha, 0.6);
      if (width >= NARROWEST_LABEL) {
        const label = fitLabel(context, functions[box.function].label, inner - 7);
        context.fillText(label, x + 4, y + BOX_HEIGHT / 2);
      }
    }

    const outlined = cursor.parent && this.placed.find(({ box }) => box === cursor);
    if (outlined) {
      Object.assign(context, { globalAlpha: 1, strokeStyle: ink, lineWidth: 2 });
      const y = outlined.depth * BOX_HEIGHT - scrollTop;
      context.strokeRect(outlined.x + 1, y, Math.max(outlined.width - 3, 1), BOX_HEIGHT - 1);
    }
  }

  /** Lays out the rows in view. Returns how many rows there may be in all.
   * @param {number} top @param {number} bottom */
  #place(top, bottom) {
    if (!this.shown) return 0;
    const { tree, zoom } = this.shown;
    const width = this.scroller.clientWidth;
    const scale = width / zoom.total;
    this.placed = [];
    if (!zoom.total) return 0;
    for (let box = zoom.parent; box && box.depth >= top; box = box.parent)
      if (box.depth <= bottom) this.placed.push({ x: 0, width, depth: box.depth, box });

    let rows = 0;
    for (let pending = [zoom], box; (box = pending.pop());) {
      const { depth } = box;
      if (depth > bottom) {
        if (!this.deepest.has(box)) this.deepest.set(box, tree.deepest(box));
        rows = Math.max(rows, (this.deepest.get(box) ?? 0) + 1);
        continue;
      }
      rows = Math.max(rows, depth + 2);
      const x = (box.start - zoom.start) * scale;
      if (depth >= top) this.placed.push({ x, width: box.total * scale, depth, box });

      const children = tree.children(box);
      let wide = 0;
      while (children[wide]?.total * scale >= NARROWEST_BOX) pending.push(children[wide++]);
      const [first, last] = [children[wide], children[children.length - 1]];
      if (first && depth + 1 >= top) {
        const width = (last.start + last.total - first.start) * scale;
        this.placed.push({ x: (first.start - zoom.start) * scale, width, depth: depth + 1 });
      }
    }
    return rows;
  }

  /** @param {Box} box */
  #reveal(box) {
    const { scrollTop, clientHeight } = this.scroller;
    const y = box.depth * BOX_HEIGHT;
    if (y >= scrollTop && y + 3 * BOX_HEIGHT <= scrollTop + clientHeight) return;
    byId("flame-extent").style.height = `${y + clientHeight}px`;
    this.scroller.scrollTop = Math.floor((y - clientHeight / 3) / BOX_HEIGHT) * BOX_HEIGHT;
  }

  /** The change of state that selects a box. @param {Box} box @param {boolean} zoomed */
  #selecting(box, zoomed) {
    const { tree, zoom } = /** @type {NonNullable<typeof this.shown>} */ (this.shown);
    const frame = tree.address(box);
    const outside = box.start < zoom.start || box.start >= zoom.start + zoom.total;
    const moves = zoomed || outside || box.depth < zoom.depth;
    return { frame, function: box.function, zoom: moves ? frame : tree.address(zoom) };
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (!this.shown || event.altKey || event.ctrlKey || event.metaKey) return;
    const { tree, cursor } = this.shown;
    const siblings = cursor.parent ? tree.children(cursor.parent) : [];
    /** @type {Record<string, Box | null | undefined>} */
    const targets = {
      ArrowUp: cursor.parent,
      ArrowDown: tree.children(cursor)[0],
      ArrowLeft: siblings[siblings.indexOf(cursor) - 1],
      ArrowRight: siblings[siblings.indexOf(cursor) + 1],
      Home: tree.root,
      Enter: cursor,
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    const box = targets[event.key];
    if (box && event.key === "Enter") this.store.go(this.#selecting(box, true));
    else if (box) this.store.adjust(this.#selecting(box, false));
  }

  /** @param {MouseEvent} event */
  #placedAt({ offsetX, offsetY }) {
    const row = Math.floor((offsetY + this.scroller.scrollTop) / BOX_HEIGHT);
    return this.placed.find(
      ({ x, width, depth }) => depth === row && offsetX >= x && offsetX < x + width,
    );
  }

  /** @param {MouseEvent} event */
  #hover(event) {
    const placed = this.#placedAt(event);
    this.canvas.style.cursor = placed?.box ? "pointer" : "";
    if (placed?.box) showTooltip(event, ...this.#describe(placed.box));
    else if (placed) showTooltip(event, "Frames too narrow to draw. Zoom in to see them.");
    else hideTooltip();
  }

  /** @param {Box} box */
  #describe(box) {
    const { tree } = /** @type {NonNullable<typeof this.shown>} */ (this.shown);
    const { profile, all } = tree.counts;
    const { byCategory, guessed } = tree.mixture(box);
    let amounts = `${formatShare(box.total, all)} · ${tree.counts.format(box.total)}`;
    if (!tree.inverted && box.parent) amounts += ` · self ${formatShare(tree.self(box), all)}`;
    const lines = [
      element("div", { className: "name" }, profile.functions[box.function].label),
      element("div", {}, amounts),
      element("div", {}, ...describeMixture(profile.categories, byCategory)),
    ];
    if (this.baseline) lines.push(this.baseline.describe(tree, box));
    const doubt = `Its caller was guessed in ${formatShare(guessed, box.total)} of these samples`;
    return guessed ? [...lines, element("div", { className: "doubt" }, doubt)] : lines;
  }
}
