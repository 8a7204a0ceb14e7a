// How a line of source and a line of assembly look.
import { baseName, element, formatShare } from "./dom.js";
import { formatAmount, formatNumber } from "./measures.js";
import { inlineChain, loopsAround } from "./listing.js";

/** @import { Annotation } from "./annotation.js" */
/** @import { Line, Source, SourceFile } from "./listing.js" */

const LANE_WIDTH = 7;
const LANE_COUNT = 7;

/** What the reader should know about a file, if anything.
 * @param {Annotation} annotation @param {SourceFile} file */
function fileCaveat({ listing }, { state, cut }) {
  if (state === "changed") return "changed since the recording, so its lines may not match";
  if (state === "missing") return "not found; export with --source-path";
  if (state === "withheld") return "left out by --no-source";
  if (cut) return "partly left out, to keep the page small";
  const hasLines = listing.lines.some(({ source }) => source);
  return hasLines ? "" : "the runtime gave no lines for this version";
}

/** @param {Source} source */
function placeOf({ file, line }) {
  return baseName(file.name) + (line ? `:${line}` : "");
}

/** "inner a.c:7 ← outer b.c:20". @param {Source | undefined} source */
export function describeChain(source) {
  return inlineChain(source)
    .map((each) => `${each.name} ${placeOf(each)}`)
    .join(" ← ");
}

/** @param {Annotation} annotation @param {number} samples @param {number} calls */
function amountCells({ total, showsCalls, counts }, samples, calls) {
  const share = element("span", { className: "number share" });
  if (samples) {
    share.textContent = formatShare(samples, total);
    share.title = `${counts.format(samples)} of this version's ${counts.formatNumber(total)}`;
    share.style.setProperty("--heat-share", `${Math.round(8 + 72 * Math.sqrt(samples / total))}%`);
  }
  if (!showsCalls) return [share];
  const inCalls = element("span", { className: "number calls muted" });
  if (calls) {
    inCalls.textContent = `↳${formatNumber(counts.profile.measures[0], calls)}`;
    const amount = formatAmount(counts.profile.measures[0], calls);
    inCalls.title = `${amount} in what was called here, or in the kernel`;
  }
  return [share, inCalls];
}

/** @param {Annotation} annotation @param {number} index */
export function sourceRow(annotation, index) {
  const { file, line, samples, calls, members } = annotation.rows[index];
  if (!line)
    return element(
      "div",
      { className: "file", title: file.name },
      element("span", {}, baseName(file.name)),
      element("span", { className: "doubt" }, fileCaveat(annotation, file)),
    );
  return element(
    "div",
    { className: members.length ? "" : "unused" },
    ...amountCells(annotation, samples, calls),
    element("span", { className: "number place muted" }, String(line)),
    element("span", { className: "text" }, file.lines[line] ?? ""),
  );
}

/** @param {Line} line @param {number} index @param {number} lanes */
function arrowCell({ arrows, target }, index, lanes) {
  const [up, down, joined, incoming] = [0, 1, 2, 3].map((i) => (arrows >> (LANE_COUNT * i)) & 127);
  const right = (lanes + 1) * LANE_WIDTH + 2;
  let path = "";
  for (let lane = 0; lane < lanes; lane++) {
    const x = (lanes - lane - 0.5) * LANE_WIDTH;
    if ((up >> lane) & 1) path += `M${x} 0V10.5`;
    if ((down >> lane) & 1) path += `M${x} 10.5V20`;
    if ((joined >> lane) & 1) path += `M${x} 10.5H${right}`;
  }
  if (incoming) path += `M${right - 4} 7.5l4 3l-4 3`;
  else if (!joined && target > index) path += `M${right - 4} 6v9m-3-3l3 3l3-3`;
  else if (!joined && target >= 0) path += `M${right - 4} 15v-9m-3 3l3-3l3 3`;

  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.style.width = `${right + 4}px`;
  svg.appendChild(document.createElementNS(svg.namespaceURI, "path")).setAttribute("d", path);
  return svg;
}

/** What all the rows of a listing share. @param {Annotation} annotation */
export function assemblyLayout({ listing: { lines }, code }) {
  const masks = lines.reduce((all, { arrows }) => all | arrows, 0) & 127;
  return {
    address: BigInt(code.address),
    lanes: 32 - Math.clz32(masks),
    digits: (lines.at(-1)?.offset ?? 0).toString(16).length,
    labelWidth: lines.reduce((widest, { label }) => Math.max(widest, label.length + 1), 0),
  };
}

/** @param {Annotation} annotation @param {ReturnType<typeof assemblyLayout>} layout
 * @param {number} index */
export function assemblyRow(annotation, layout, index) {
  const { listing, samples, loopSamples, total } = annotation;
  const line = listing.lines[index];
  const [, mnemonic, operands] = /** @type {string[]} */ (line.text.match(/^(\S*) ?(.*)/s));
  const loop = line.loop === index ? `loop, ${formatShare(loopSamples[index], total)}` : "";
  const remarks = [line.heading, loop, line.comment].filter(Boolean).join("; ");
  const isNewSource = line.source && line.source !== listing.lines[index - 1]?.source;

  const depth = element("span", { className: "depth" });
  depth.style.setProperty("--depth", String(Math.min(loopsAround(listing, index).length, 4)));
  const label = element("span", { className: "label" }, line.label && `${line.label}:`);
  label.style.width = `${layout.labelWidth + 1}ch`;
  return element(
    "div",
    { className: `${line.startsBlock ? "block" : ""} ${line.isData ? "unused" : ""}` },
    ...amountCells(annotation, samples[index], line.calls),
    element(
      "span",
      { className: "offset muted", title: addressOf(layout, line) },
      `+${line.offset.toString(16).padStart(layout.digits, "0")}`,
    ),
    depth,
    arrowCell(line, index, layout.lanes),
    label,
    element(
      "span",
      { className: "text" },
      element("b", {}, mnemonic.padEnd(7)),
      ` ${operands}`.padEnd(remarks ? 30 : 0),
      element("span", { className: "remark" }, remarks && `  ${listing.sign} ${remarks}`),
    ),
    element(
      "span",
      { className: "origin muted", title: describeChain(line.source) },
      isNewSource && line.source ? placeOf(line.source) : "",
    ),
  );
}

/** @param {ReturnType<typeof assemblyLayout>} layout @param {Line} line */
export function addressOf({ address }, { offset }) {
  return `0x${(address + BigInt(offset)).toString(16)}`;
}
