// The compiled versions of a function: its own, and those that it was inlined into.
import { baseName, element, formatCount, formatShare, formatTime } from "./dom.js";
import { swatch } from "./palette.js";

/** @import { Counts } from "./counts.js" */
/** @import { Code, Profile } from "./profile.js" */
/**
 * @typedef {object} Version
 * @property {Code} code
 * @property {boolean} inlined The code is another function's.
 * @property {number} self The samples in the function's instructions, with all that it inlined.
 * @property {number} total
 */

/** Its own in the order of their making, then the others by weight.
 * @param {Counts} counts @param {number} id */
export function findVersions(counts, id) {
  const { profile } = counts;
  const { nodes } = profile;
  /** @type {Map<Code, Version>} */
  const found = new Map();
  const counted = new Uint8Array(nodes.count);
  for (let node = 1; node < nodes.count; node++) {
    if (nodes.function[node] !== id || counted[node]) continue;
    const { code } = profile.frameOf(node);
    const version = found.get(code) ?? { code, inlined: code.owner !== id, self: 0, total: 0 };
    found.set(code, version);
    version.total += counts.total(node);
    for (let inner = node; inner < nodes.end[node];) {
      if (inner > node && !profile.frameOf(inner).inlined) {
        inner = nodes.end[inner];
        continue;
      }
      version.self += counts.self(inner);
      counted[inner++] = 1;
    }
  }
  return [...found.values()].sort((a, b) => {
    if (a.inlined !== b.inlined) return a.inlined ? 1 : -1;
    return a.inlined ? b.self - a.self : a.code.made - b.code.made;
  });
}

/** The heaviest of those that can show their samples in the source, if any can.
 * @param {Version[]} versions */
export function firstVersion(versions) {
  const withLines = versions.filter(({ code, self }) => code.hasLines && self);
  return (withLines.length ? withLines : versions).reduce((a, b) =>
    (b.self - a.self || b.total - a.total) > 0 ? b : a,
  );
}

/** @param {Profile} profile @param {Code} code */
export function describeCode({ modules }, { size, address, module, made, freed, late, ambiguous }) {
  return [
    size && Number(address) && `${formatCount(size)} bytes at ${address}`,
    baseName(modules[module]),
    made && `made at ${formatTime(made)}`,
    freed && `freed at ${formatTime(freed)}`,
    late && "announced after its first samples",
    ambiguous && "its address had another name too",
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Which samples a version's figure counts.
 * @param {Counts} counts @param {Version} version @param {number} inCode All of its code's. */
export function describeSamples(counts, { code, inlined, self }, inCode) {
  const own = `${counts.format(self)} (${formatShare(self, counts.all)})`;
  if (!inlined) return `${own} in this version, with what it inlined`;
  const host = counts.profile.functions[code.owner].label;
  return `${own} in this copy; the listing is all of ${host}, with ${counts.formatNumber(inCode)}`;
}

/** @param {Counts} counts @param {Version} version */
export function versionButton({ profile, all }, { code, inlined, self, total }) {
  const host = inlined ? ` in ${profile.functions[code.owner].label}` : "";
  const made = code.made && !inlined ? ` at ${formatTime(code.made)}` : "";
  const title = `${code.tier}${host}\n${describeCode(profile, code)}`;
  return element(
    "button",
    { className: total ? "" : "muted", title },
    swatch(inlined ? "inlined" : profile.categories[code.kind]),
    element("span", {}, code.tier + host + made),
    element("span", { className: "muted" }, formatShare(self, all)),
  );
}
