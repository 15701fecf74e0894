// Numbers and names as the page writes them.

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function scaled(value, step, units) {
  let unit = 0;
  let rest = value;
  for (; rest >= 999.5 && unit + 1 < units.length; unit++) rest /= step;
  return threeDigits.format(rest) + units[unit];
}

export const formatCount = (count) => Math.round(count).toLocaleString("en");
export const formatAmount = (amount) => scaled(amount, 1000, ["", "k", "M", "G", "T", "P"]);
export const formatBytes = (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
export const formatRatio = (ratio) => `${threeDigits.format(ratio)}×`;
export const formatShare = (share) => `${(100 * share).toFixed(1)}%`;
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The unit in which `seconds` reads best, and that unit's length in seconds. */
export function timeUnit(seconds) {
  if (seconds >= 7200) return ["h", 3600];
  if (seconds >= 600) return ["min", 60];
  if (seconds >= 0.9995 || seconds === 0) return ["s", 1];
  return seconds >= 0.0009995 ? ["ms", 1e-3] : ["µs", 1e-6];
}

export function formatSeconds(seconds, [unit, length] = timeUnit(Math.abs(seconds))) {
  return `${threeDigits.format(seconds / length)} ${unit}`;
}

/** Spells out control characters, and the marks that would reorder the text around a name. */
export function visible(text) {
  const spelled = (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, spelled);
}

/** Drops the middle, since names often differ only at the end. */
export function shortened(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  const tail = Math.floor((most - 1) / 3);
  const head = letters.slice(0, most - 1 - tail).join("");
  return `${head}…${letters.slice(letters.length - tail).join("")}`;
}

export const placeOf = (device) => `${device.host} rank ${device.rank}`.trim();
