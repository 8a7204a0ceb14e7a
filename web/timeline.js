// Samples over time, one track for each thread, coloured by the kind of code that ran.
import { byId, clamp, element, formatShare, formatTime, freshContext } from "./dom.js";
import { showMarkers } from "./markers.js";
import { resolveColors } from "./palette.js";

/** @import { Measure } from "./measures.js" */
/** @import { Profile, Thread } from "./profile.js" */
/** @import { Store } from "./state.js" */

const TRACK_HEIGHT = 20;
const BAR_WIDTH = 3;
/** Threads beyond these share the last track. */
const MOST_TRACKS = 100;

/** The threads that have samples, the busiest first. @param {Profile} profile */
export function busiestThreads({ threads }) {
  return threads
    .map((thread, id) => ({ ...thread, id }))
    .filter(({ weight }) => weight)
    .sort((a, b) => b.running - a.running || b.weight - a.weight);
}

/** @param {Thread} thread */
export function threadLabel({ name, tid }) {
  return `${name || "thread"} ${tid}`;
}

export class Timeline {
  area = byId("timeline-area");
  canvas = byId("timeline-canvas", HTMLCanvasElement);
  /** What the tracks show. @type {Measure | undefined} */
  measure;

  /** @param {Profile} profile @param {Store} store */
  constructor(profile, store) {
    this.profile = profile;
    this.store = store;
    const threads = busiestThreads(profile);
    const tracks = threads.slice(0, MOST_TRACKS).map((thread) => [thread]);
    if (threads.length > MOST_TRACKS) tracks.push(threads.slice(MOST_TRACKS));
    this.trackOfThread = new Uint32Array(profile.threads.length);
    this.tracks = tracks.map((members, track) => {
      for (const { id } of members) this.trackOfThread[id] = track;
      const keys = members.map(({ key }) => key);
      return { keys, button: this.#trackButton(members, keys) };
    });
    byId("timeline-labels").append(...this.tracks.map(({ button }) => button));
    showMarkers(profile.markers, profile.duration);
    byId("timeline").hidden = !profile.facts.hasTimes || !tracks.length;

    new ResizeObserver(() => this.draw()).observe(this.area);
    this.area.onpointerdown = (event) => this.#drag(event);
    this.area.onkeydown = (event) => this.#press(event);
    byId("range-clear").onclick = () => store.go({ from: 0, to: 0 });
    for (const key of ["from", "to"]) {
      const input = byId(`range-${key}`, HTMLInputElement);
      input.onchange = () => this.#type(key, Math.max(0, input.valueAsNumber || 0));
    }
  }

  /** If the ends have crossed, the one that was not typed gives way.
   * @param {string} key @param {number} seconds */
  #type(key, seconds) {
    const from = key === "from" ? seconds : this.store.state.from;
    const to = key === "to" ? seconds : this.store.state.to;
    const hasCrossed = to > 0 && from >= to;
    this.store.go({ from, to, ...(hasCrossed && { [key === "from" ? "to" : "from"]: 0 }) });
  }

  /** @param {Measure} measure */
  follow(measure) {
    if (measure === this.measure) return;
    this.measure = measure;
    const sums = new Float64Array(this.tracks.length);
    measure.weight.forEach(
      (weight, i) => (sums[this.trackOfThread[this.profile.samples.thread[i]]] += weight),
    );
    const all = sums.reduce((a, b) => a + b, 0);
    this.tracks.forEach(({ button }, i) => {
      const amount = measure.period
        ? formatTime(sums[i] * measure.period)
        : formatShare(sums[i], all);
      button.children[1].textContent = amount;
    });
    this.draw();
  }

  /** Shows the selection. */
  show() {
    const { threads, from, to } = this.store.state;
    for (const { keys, button } of this.tracks)
      button.ariaPressed = String(threads.includes(keys[0]));
    byId("timeline").classList.toggle("filtered", threads.length > 0);
    byId("range-clear").hidden = !from && !to;
    this.#showRange(from, to);
  }

  draw() {
    const width = this.area.clientWidth;
    if (!width || !this.measure) return;
    this.#drawAxis(width);
    const bars = Math.ceil(width / BAR_WIDTH);
    const colors = resolveColors([...this.profile.categories, "dust"]);
    const { weights, tallest } = this.#sum(bars, this.measure);
    const context = freshContext(this.canvas, width, this.tracks.length * TRACK_HEIGHT);
    for (let cell = 0; cell < this.tracks.length * bars; cell++) {
      const [track, bar] = [Math.floor(cell / bars), cell % bars];
      const [left, right] = [bar, bar + 1].map((edge) => Math.round((edge * width) / bars));
      const parts = weights.subarray(cell * colors.length, (cell + 1) * colors.length);
      const sum = parts.reduce((a, b) => a + b);
      const scale = clamp(((TRACK_HEIGHT - 2) * sum) / tallest, 1, TRACK_HEIGHT - 2) / sum;
      let y = (track + 1) * TRACK_HEIGHT - 1;
      parts.forEach((weight, kind) => {
        if (!weight) return;
        context.fillStyle = colors[kind];
        context.fillRect(left, (y -= weight * scale), right - left, weight * scale);
      });
    }
  }

  /** Samples by track, bar and kind. Among all states, waiting is a last kind of its own.
   * @param {number} bars @param {Measure} measure */
  #sum(bars, { name, weight, period = 0 }) {
    const { samples, frames, categories, duration, measures } = this.profile;
    const running = name
      ? weight
      : (measures.find((each) => each.name === "running")?.weight ?? weight);
    const kindOfFrame = Uint8Array.from(frames, (frame) => frame.code.kind);
    const kinds = categories.length + 1;
    const weights = new Float64Array(this.tracks.length * bars * kinds);
    const heights = new Float64Array(this.tracks.length * bars);
    let tallest = 0;
    for (let i = 0; i < samples.count; i++) {
      if (!weight[i]) continue;
      const track = this.trackOfThread[samples.thread[i]];
      const kind = running[i] ? kindOfFrame[samples.frame[i]] : kinds - 1;
      // In bars. A wait reaches back from its sample's time.
      const end = Math.min((samples.time[i] / duration) * bars, bars - 1e-9);
      const start = Math.max(0, end - ((weight[i] * period) / duration) * bars);
      for (let bar = Math.floor(start); bar <= end; bar++) {
        const overlap = Math.min(end, bar + 1) - Math.max(start, bar);
        const part = weight[i] * (end > start ? overlap / (end - start) : 1);
        const cell = track * bars + bar;
        weights[cell * kinds + kind] += part;
        if (track < MOST_TRACKS) tallest = Math.max(tallest, (heights[cell] += part));
      }
    }
    // No thread has more wall time than passes.
    return { weights, tallest: period ? duration / bars / period : tallest };
  }

  /** @param {number} width */
  #drawAxis(width) {
    const { duration } = this.profile;
    const least = (duration * 80) / width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const ticks = Array.from({ length: Math.ceil(duration / step - 0.5) }, (_, i) => {
      const tick = element("span", {}, formatTime(i * step));
      tick.style.left = `${(100 * i * step) / duration}%`;
      return tick;
    });
    byId("timeline-axis").replaceChildren(...ticks);
  }

  /** @param {ReturnType<typeof busiestThreads>} members @param {number[]} keys */
  #trackButton(members, keys) {
    const name = members.length > 1 ? `${members.length} other threads` : threadLabel(members[0]);
    /** @param {MouseEvent} event */
    const onclick = (event) => {
      const { threads } = this.store.state;
      const others = threads.filter((key) => !keys.includes(key));
      const selected = others.length < threads.length;
      if (event.ctrlKey || event.metaKey || event.shiftKey)
        this.store.go({ threads: selected ? others : [...others, ...keys] });
      else this.store.go({ threads: selected && !others.length ? [] : keys });
    };
    return element(
      "button",
      { title: `${name}. Click to show only this; Shift-click to add it.`, onclick },
      element("span", {}, name),
      element("span", { className: "muted" }),
    );
  }

  /** @param {number} from @param {number} to */
  #showRange(from, to) {
    const { duration } = this.profile;
    const range = byId("timeline-range");
    range.hidden = !from && !to;
    range.style.left = `${Math.min(100, (100 * from) / duration)}%`;
    range.style.right = `${Math.max(0, 100 - (100 * (to || duration)) / duration)}%`;
    byId("range-from", HTMLInputElement).value = String(from);
    byId("range-to", HTMLInputElement).value = String(to || roundTime(duration));
  }

  /** Dragging selects a range, and a click clears it. @param {PointerEvent} start */
  #drag(start) {
    if (start.button !== 0) return;
    const { left, width } = this.area.getBoundingClientRect();
    /** @param {PointerEvent} event */
    const rangeTo = (event) => {
      if (Math.abs(event.clientX - start.clientX) < 3) return { from: 0, to: 0 };
      const times = [start, event].map(({ clientX }) =>
        roundTime(clamp((clientX - left) / width, 0, 1) * this.profile.duration),
      );
      return { from: Math.min(...times), to: Math.max(...times) };
    };
    this.area.setPointerCapture(start.pointerId);
    this.area.onpointermove = (event) => this.#showRange(rangeTo(event).from, rangeTo(event).to);
    this.area.onpointerup = (event) => this.store.go(rangeTo(event));
    this.area.onlostpointercapture = () => {
      this.area.onpointermove = this.area.onpointerup = null;
      this.show();
    };
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const { duration } = this.profile;
    const { from, to } = this.store.state;
    const length = (to || duration) - from;
    /** New starts and lengths. @type {Record<string, number[] | undefined>} */
    const moves = {
      ArrowLeft: [from - length / 2, length],
      ArrowRight: [from + length / 2, length],
      ArrowUp: [from - length / 2, Math.min(length * 2, duration)],
      ArrowDown: [from + length / 4, Math.max(length / 2, 0.001)],
    };
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    const start = clamp(move[0], 0, duration - move[1]);
    const end = move[1] < duration ? start + move[1] : 0;
    this.store.adjust({ from: roundTime(start), to: roundTime(end) });
  }
}

/** @param {number} seconds */
function roundTime(seconds) {
  return Number(seconds.toFixed(4));
}
