// What the runtime did over time, in a row for each kind above the threads.
import { byId, element, formatCount, formatTime, plural } from "./dom.js";

/**
 * @typedef {object} Slice What happened in a small part of the recording.
 * @property {number} time
 * @property {number} count
 * @property {number} seconds
 * @property {string} example
 */

/** In the order of src/export/html/markers.c. */
const TRACKS = [
  { name: "Compilations", noun: "compilation", color: "var(--remark)" },
  { name: "Deoptimisations", noun: "deoptimisation", color: "var(--heat)" },
  { name: "Pauses", noun: "pause", color: "var(--muted)" },
];

/** @param {Slice} slice @param {(typeof TRACKS)[0]} track @param {number} duration */
function mark({ time, count, seconds, example }, { noun, color }, duration) {
  const length = seconds ? ` of ${formatTime(seconds)}` : "";
  const detail = example && `${count > 1 ? ", such as" : ":"} ${example}`;
  const title = `At ${formatTime(time)}, ${plural(count, noun)}${length}${detail}`;
  const made = element("i", { title });
  made.style.left = `${(100 * time) / duration}%`;
  made.style.width = `${(100 * seconds) / duration}%`;
  made.style.background = color;
  return made;
}

/** @param {Slice[][]} tracks @param {number} duration */
export function showMarkers(tracks, duration) {
  tracks.forEach((slices, index) => {
    if (!slices.length) return;
    const track = TRACKS[index];
    const total = formatCount(slices.reduce((sum, { count }) => sum + count, 0));
    byId("timeline-markers").append(
      element("div", {}, element("span", {}, track.name), element("span", {}, total)),
      element("p", {}, ...slices.map((slice) => mark(slice, track, duration))),
    );
  });
}
