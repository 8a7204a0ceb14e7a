// The figures of the table of functions: for one profile, or for a comparison.
import { element, formatShare } from "./dom.js";
import { cssColor } from "./palette.js";

/** @import { Baseline } from "./baseline.js" */
/** @import { Counts } from "./counts.js" */
/**
 * @typedef {object} TableColumn
 * @property {string} key
 * @property {string} heading
 * @property {string} title
 * @property {string[]} widths Of its cells, as CSS.
 * @property {(counts: Counts, id: number) => number} value What it sorts by.
 * @property {(counts: Counts, id: number) => HTMLElement[]} cells
 */

/** @param {string} text @param {string} className */
const numberCell = (text, className) => element("span", { className: `number ${className}` }, text);

/** @param {string} color @param {number} fraction @param {string} title */
function barPart(color, fraction, title) {
  const part = element("i", { title });
  part.style.width = `${100 * fraction}%`;
  part.style.backgroundColor = cssColor(color);
  return part;
}

/** The first is the one to sort by. @returns {TableColumn[]} */
export function profileColumns() {
  /** @param {Counts} counts @param {number} amount @param {string} name */
  const amountCells = (counts, amount, name) => [
    numberCell(formatShare(amount, counts.all), name),
    numberCell(counts.formatNumber(amount), "muted"),
  ];
  /** @param {Counts} counts @param {number} id */
  const tierBar = (counts, id) => {
    const parts = counts
      .selfByCategory(id)
      .map(([name, weight]) =>
        barPart(name, weight / counts.largestSelf, `${name}: ${counts.formatNumber(weight)}`),
      );
    return element("span", { className: "bar" }, ...parts);
  };
  return [
    {
      key: "self",
      heading: "Self",
      title: "In the function itself, by tier",
      widths: ["10vw", "56px", "76px"],
      value: (counts, id) => counts.selfByFunction[id],
      cells: (counts, id) => [
        tierBar(counts, id),
        ...amountCells(counts, counts.selfByFunction[id], "self"),
      ],
    },
    {
      key: "total",
      heading: "Total",
      title: "In the function and all that it calls",
      widths: ["66px", "76px"],
      value: (counts, id) => counts.totalByFunction[id],
      cells: (counts, id) => amountCells(counts, counts.totalByFunction[id], "total"),
    },
  ];
}

/** @param {Baseline} baseline @param {"self" | "total"} kind @returns {TableColumn[]} */
function changeColumns(baseline, kind) {
  const [name, where] = kind === "self" ? ["Self", "itself"] : ["Total", "and all that it calls"];
  /** @param {"before" | "after"} side @returns {TableColumn} */
  const amountColumn = (side) => ({
    key: `${kind}-${side}`,
    heading: side,
    title: `In the function ${where}, ${side}`,
    widths: ["68px"],
    value: (_, id) => baseline.changeOf(id, kind)[side],
    cells: (counts, id) => [
      numberCell(counts.formatNumber(baseline.changeOf(id, kind)[side]), `muted ${kind}-${side}`),
    ],
  });
  /** @type {TableColumn} */
  const change = {
    key: kind,
    heading: `${name} change`,
    title: `In the function ${where}; a change that is within noise has no colour`,
    widths: ["72px", "92px"],
    value: (_, id) => baseline.changeOf(id, kind).difference,
    cells: (counts, id) => {
      const { difference, percent, verdict, shade } = baseline.changeOf(id, kind);
      const size = `${difference < 0 ? "-" : "+"}${counts.formatNumber(Math.abs(difference))}`;
      const cell = numberCell(percent, "percent");
      cell.title = verdict;
      if (shade !== "dust") cell.style.backgroundColor = cssColor(shade);
      return [numberCell(size, kind), cell];
    },
  };
  return [change, amountColumn("before"), amountColumn("after")];
}

/** @param {Baseline} baseline */
export function comparisonColumns(baseline) {
  return [...changeColumns(baseline, "self"), ...changeColumns(baseline, "total")];
}
