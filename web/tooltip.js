import { byId, clamp } from "./dom.js";

/** @param {MouseEvent} event @param {(Node | string)[]} content */
export function showTooltip(event, ...content) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const below = event.clientY + 20;
  const top = below + height < innerHeight ? below : Math.max(0, event.clientY - height - 12);
  tooltip.style.translate = `${clamp(event.clientX + 12, 0, innerWidth - width - 8)}px ${top}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
