// How good the recording is. These figures are of all its samples, whatever is selected.
import { byId, element, formatCount, formatShare, formatTime, plural } from "./dom.js";

/**
 * @typedef {Record<"version" | "command" | "engine" | "architecture" | "focus", string>
 *   & Record<"hasTimes" | "hasKernelStacks", boolean>
 *   & Record<"date" | "duration" | "cpuTime" | "kernelTime" | "requestedHz" | "achievedHz", number>
 *   & Record<"samples" | "complete" | "guessed" | "unknown" | "ambiguous" | "joined", number>
 *   & Record<"lost" | "throttled" | "threads" | "processes" | "generatedFunctions", number>
 *   & { unfocused: number, warnings: string[] }} Facts
 */
/**
 * @typedef {object} Figure
 * @property {string} text
 * @property {string} meaning
 * @property {boolean} known Otherwise it is left out.
 * @property {boolean} [headline] It shows in the header, and not only in the dialog.
 * @property {boolean} [poor]
 */

/** @param {Facts} facts @returns {Figure[]} */
function amountFigures(facts) {
  const { requestedHz, achievedHz, kernelTime, cpuTime, duration } = facts;
  const processes = plural(facts.processes, "process", "processes");
  return [
    {
      text: plural(facts.samples, "sample") + (duration ? ` in ${formatTime(duration)}` : ""),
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
      meaning: `${formatTime(kernelTime)} of CPU is in no graph here. Record as root to see it.`,
      known: kernelTime > 0,
      headline: true,
      poor: kernelTime > 0.2 * cpuTime,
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
  const { samples, complete, lost, throttled, joined } = facts;
  /** @param {number} count @param {string} text @param {string} meaning */
  const doubt = (count, text, meaning) => ({
    text: `${formatShare(count, samples)} ${text}`,
    meaning: `${plural(count, "stack")} ${meaning}`,
    known: count > 0,
    headline: true,
    poor: count > 0.02 * samples,
  });
  return [
    {
      ...doubt(samples - complete, "", "did not reach the thread's root; see [truncated]."),
      text: `${formatShare(complete, samples)} whole stacks`,
      known: samples > 0,
    },
    doubt(facts.guessed, "guessed", "crossed a frame without unwind rules; it has a dashed edge."),
    doubt(facts.unknown, "unknown", "held code that nothing describes."),
    doubt(facts.ambiguous, "ambiguous", "held code whose address had more than one name."),
    {
      text: plural(joined, "joined stack"),
      meaning: "Deeper than the kernel's copy, and finished from the live process.",
      known: joined > 0,
    },
    {
      text: `${formatCount(lost)} lost`,
      meaning: "Samples that were taken and dropped. A lower rate loses fewer.",
      known: lost > 0,
      headline: true,
      poor: true,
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
  const title = facts.command || `${facts.engine} profile`;
  document.title = `${title} · jitscope`;
  byId("command").textContent = byId("command").title = byId("about-command").textContent = title;
  byId("warnings").append(...facts.warnings.map((warning) => element("li", {}, warning)));

  const figures = [...amountFigures(facts), ...doubtFigures(facts)].filter(({ known }) => known);
  for (const { text, meaning, headline, poor } of figures) {
    const className = poor ? "doubt" : "";
    if (headline) byId("quality").append(element("span", { className, title: meaning }, text));
    byId("about-figures").append(element("dt", { className }, text), element("dd", {}, meaning));
  }
  const date = facts.date ? new Date(facts.date * 1000).toLocaleString() : "";
  const origin = [date, facts.engine, facts.architecture, `jitscope ${facts.version}`];
  byId("about-origin").textContent = origin.filter(Boolean).join(" · ");
  byId("quality").onclick = () => byId("about", HTMLDialogElement).showModal();
}
