// Numbers as people read them. One that is missing shows as a dash.

/** @typedef {number | null | undefined} Figure */

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {Figure} figure */
export function count(figure) {
  return typeof figure === "number" ? Math.round(figure).toLocaleString("en") : "–";
}

/** @param {Figure} figure */
export function bytes(figure) {
  if (typeof figure !== "number") return "–";
  const power = Math.min(Math.floor(Math.log2(Math.max(figure, 1)) / 10), 4);
  return `${digits.format(figure / 1024 ** power)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** @param {Figure} millis */
export function duration(millis) {
  if (typeof millis !== "number") return "–";
  if (millis > 0 && millis < 1) return `${digits.format(millis * 1000)} µs`;
  if (millis < 1000) return `${digits.format(millis)} ms`;
  if (millis < 120_000) return `${digits.format(millis / 1000)} s`;
  return millis < 7_200_000 ? `${Math.round(millis / 60_000)} min` : `${Math.round(millis / 3_600_000)} h`;
}

/** @param {Figure} millis since 1970 */
export function clock(millis) {
  return typeof millis === "number" ? new Date(millis).toLocaleTimeString("en-GB") : "–";
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  return whole > 0 ? `${digits.format((100 * part) / whole)}%` : "–";
}
