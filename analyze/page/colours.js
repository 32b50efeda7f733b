// Colours for canvases. Hues are Okabe and Ito's, and scales vary in lightness, so that both suit colour-blind readers.
import { div, span } from "./dom.js";

/** @param {string} name A variable of theme.css. */
export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * A function from 0..1 to a colour.
 * @param {string} name A variable of theme.css that lists colours as `#rrggbb`.
 */
export function colourScale(name) {
  const channels = (/** @type {string} */ hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  const stops = themed(name).split(/,\s*/).map(channels);
  return (/** @type {number} */ fraction) => {
    const place = Math.min(Math.max(fraction || 0, 0), 1) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    const mixed = stops[below].map((low, at) => Math.round(low + (stops[below + 1][at] - low) * (place - below)));
    return `rgb(${mixed.join(" ")})`;
  };
}

/**
 * @param {string} name As for `colourScale`.
 * @param {string} title
 * @param {string[]} labels Evenly spaced.
 */
export function scaleLegend(name, title, labels) {
  const bar = div("scale-bar");
  bar.style.background = `linear-gradient(to right, ${themed(name)})`;
  return div("scale", span("", title), div("", bar, div("scale-labels", ...labels.map((label) => span("", label)))));
}
