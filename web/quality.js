// How good the recording is. These figures are of all its samples, whatever is selected.
import { byId, element, formatCount, formatShare, formatTime, plural } from "./dom.js";
import { formatAmount } from "./measures.js";

/**
 * @typedef {Record<"version" | "command" | "engine" | "architecture" | "focus", string>
 *   & Record<"unit" | "verb", string>
 *   & Record<"hasTimes" | "hasKernelStacks", boolean>
 *   & Record<"date" | "duration" | "cpuTime" | "kernelTime" | "unsampledTime", number>
 *   & Record<"requestedHz" | "achievedHz" | "samples" | "wholeNamed" | "complete", number>
 *   & Record<"guessed" | "unknown" | "ambiguous" | "missingScript" | "noSymbol", number>
 *   & Record<"captured" | "lost" | "throttled" | "threads" | "processes", number>
 *   & Record<"generatedFunctions" | "unfocused" | "wallPeriod", number>
 *   & { warnings: string[], shortfalls: Shortfall[] }} Facts
 */
/** @typedef {{ kind: string, share: number, text: string, cure: string | null }} Shortfall */
/**
 * @typedef {object} Figure
 * @property {string} text
 * @property {string} meaning
 * @property {boolean} known Otherwise it is left out.
 * @property {boolean} [headline] It shows in the header, and not only in the dialog.
 * @property {boolean} [poor]
 * @property {string} [kind] Of the shortfall that it measures.
 */

/** @param {Facts} facts @param {number} amount */
function countStacks({ unit }, amount) {
  if (unit === "samples") return plural(amount, "stack");
  return `Stacks for ${formatAmount({ name: "", unit }, amount)}`;
}

/** @param {Facts} facts @returns {Figure[]} */
function amountFigures(facts) {
  const { requestedHz, achievedHz, kernelTime, unsampledTime, cpuTime, duration } = facts;
  const verb = facts.unit === "samples" ? "" : ` ${facts.verb}`;
  const processes = plural(facts.processes, "process", "processes");
  const amount = formatAmount({ name: "", unit: facts.unit }, facts.samples) + verb;
  return [
    {
      text: `${formatShare(facts.wholeNamed, facts.samples)} whole and named`,
      meaning: `${countStacks(facts, facts.wholeNamed)} reached the root, and lacked no name.`,
      known: facts.samples > 0,
      headline: true,
      poor: facts.wholeNamed < 0.98 * facts.samples,
    },
    {
      text:
        amount +
        (facts.wallPeriod ? " of wall time" : "") +
        (duration ? ` in ${formatTime(duration)}` : ""),
      meaning: `From ${plural(facts.threads, "thread")} of ${processes}.`,
      known: true,
      headline: true,
    },
    {
      text: `${formatCount(achievedHz)} of ${formatCount(requestedHz)} Hz`,
      meaning: "The rate reached, over the CPU time that could be sampled, and the rate asked.",
      known: achievedHz > 0 && requestedHz > 0,
      headline: true,
      poor: achievedHz < 0.9 * requestedHz,
    },
    {
      text: `focus on ${facts.focus}`,
      meaning: `${plural(facts.unfocused, "sample")} outside such functions were left out.`,
      known: facts.focus !== "",
      headline: true,
    },
    {
      text: `${formatTime(cpuTime)} of CPU`,
      meaning: "Used while sampling was on.",
      known: cpuTime > 0,
    },
    {
      text: `${formatShare(kernelTime, cpuTime)} in the kernel, not sampled`,
      meaning: `${formatTime(kernelTime)} of CPU is in no graph here.`,
      known: kernelTime > 0,
      headline: true,
      poor: kernelTime > 0.2 * cpuTime,
      kind: "kernel",
    },
    {
      text: `${formatShare(unsampledTime, cpuTime)} unsampled`,
      meaning: `${formatTime(unsampledTime)} of CPU outside the kernel is in no sample.`,
      known: unsampledTime > 0,
      headline: true,
      poor: unsampledTime > 0.02 * cpuTime,
      kind: "unsampled",
    },
    {
      text: plural(facts.generatedFunctions, "generated function"),
      meaning: "Each compiled version that a JIT announced, sampled or not.",
      known: facts.generatedFunctions > 0,
    },
  ];
}

/** @param {Facts} facts @returns {Figure[]} */
function doubtFigures(facts) {
  const { samples, complete, lost, throttled, captured } = facts;
  /** @param {string} kind @param {number} count @param {string} text @param {string} meaning */
  const doubt = (kind, count, text, meaning) => ({
    text: `${formatShare(count, samples)} ${text}`,
    meaning: `${countStacks(facts, count)} ${meaning}.`,
    known: count > 0,
    headline: count > 0.01 * samples,
    poor: count > 0.02 * samples,
    kind,
  });
  return [
    doubt("truncated", samples - complete, "truncated", "did not reach the thread's root"),
    doubt("unknown", facts.unknown, "unknown", "held code that nothing describes"),
    doubt("missing_script", facts.missingScript, "without their script", "lacked script frames"),
    doubt("guessed", facts.guessed, "guessed", "crossed a frame by a guess; it has a dashed edge"),
    doubt("ambiguous", facts.ambiguous, "ambiguous", "held code whose address had several names"),
    doubt("no_symbol", facts.noSymbol, "without a symbol", "ended in a function with no name"),
    {
      text: plural(captured, "captured stack"),
      meaning: "Deeper than the kernel's copy, and read while their thread held still.",
      known: captured > 0,
    },
    {
      text: `${formatCount(lost)} lost`,
      meaning: "Samples that were taken and dropped.",
      known: lost > 0,
      headline: true,
      poor: true,
      kind: "lost",
    },
    {
      text: `throttled ${plural(throttled, "time")}`,
      meaning: "The kernel suspended sampling. A lower rate avoids it.",
      known: throttled > 0,
      headline: true,
      poor: true,
    },
  ];
}

/** @param {Facts} facts */
export function showQuality(facts) {
  const name = facts.command || `${facts.engine} profile`;
  document.title = `${name} · jitscope`;
  byId("command").textContent = byId("command").title = byId("about-command").textContent = name;
  byId("warnings").append(...facts.warnings.map((warning) => element("li", {}, warning)));

  const figures = [...amountFigures(facts), ...doubtFigures(facts)].filter(({ known }) => known);
  for (const { text, meaning, headline, poor, kind } of figures) {
    const className = poor ? "doubt" : "";
    const cure = facts.shortfalls.find((shortfall) => shortfall.kind === kind)?.cure;
    const title = cure ? `${meaning} Cure: ${cure}.` : meaning;
    if (headline) byId("quality").append(element("span", { className, title }, text));
    byId("about-figures").append(element("dt", { className }, text), element("dd", {}, title));
  }
  const date = facts.date ? new Date(facts.date * 1000).toLocaleString() : "";
  const origin = [date, facts.engine, facts.architecture, `jitscope ${facts.version}`];
  byId("about-origin").textContent = origin.filter(Boolean).join(" · ");
  byId("quality").onclick = () => byId("about", HTMLDialogElement).showModal();
}
