/**
 * Keeps the last result of a function until its arguments change.
 * @template {any[]} Arguments
 * @template Result
 * @param {(...values: Arguments) => Result} compute
 */
export function remembering(compute) {
  /** @type {{ values: Arguments, result: Result } | undefined} */
  let last;
  return (/** @type {Arguments} */ ...values) => {
    if (!last || last.values.some((value, i) => value !== values[i]))
      last = { values, result: compute(...values) };
    return last.result;
  };
}
