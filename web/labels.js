// Shortens a function's label to fit a box.

/** What is least telling goes first: the file's folders, the file, then namespaces and classes.
 * @param {CanvasRenderingContext2D} context @param {string} label @param {number} width */
export function fitLabel(context, label, width) {
  /** @param {string} text */
  const fits = (text) => text.length < width / 2 && context.measureText(text).width <= width;
  if (fits(label)) return label;
  const [, name = label, place] = label.match(/^(.{1,200}?) \((?:.*\/)?([^/]*:\d+)\)$/) ?? [];
  if (place) return [`${name} (${place})`].find(fits) ?? fitText(context, name, width);
  const qualifier = /^(?:\(anonymous namespace\)::|[\w$]+(?:<[^<>]*>)?::|[\w$]+\.)/;
  let rest = label;
  // The dots in `libc.so.6+0x10` and `parse.part.0` qualify nothing.
  if (!/\+0x|\.(\d|cold$)/.test(label))
    while (qualifier.test(rest) && !fits(rest)) rest = rest.replace(qualifier, "");
  return fitText(context, rest, width);
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} width */
function fitText(context, text, width) {
  let fitted = text.slice(0, width / 2);
  for (let length = fitted.length; length > 0; fitted = `${text.slice(0, length)}…`) {
    const measured = context.measureText(fitted).width;
    if (measured <= width) return fitted;
    length = Math.min(length - 1, Math.floor((length * width) / measured));
  }
  return "";
}
