// Charts over time, on Chart.js.
import { element } from "./dom.js";
import { clock } from "./format.js";

/** @typedef {{x: number, y: number | null}} Point */
/** @typedef {{label: string, colour: string, points: Point[], isMark?: boolean}} Line */

/** @type {any} */
const { Chart } = /** @type {any} */ (globalThis);

/** @param {string} colour a colour, or the name of one of the theme's */
export function resolved(colour) {
  return colour.startsWith("--") ? getComputedStyle(document.documentElement).getPropertyValue(colour) : colour;
}

/**
 * @param {AbortSignal} signal
 * @param {string} description
 * @param {(figure: number) => string} format
 */
export function timeChart(signal, description, format) {
  const canvas = element("canvas", { role: "img", ariaLabel: description });
  const node = element("div", { className: "chart" }, canvas);
  const faint = () => resolved("--faint");
  const chart = new Chart(canvas, {
    type: "line",
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { intersect: false, mode: "nearest", axis: "x" },
      scales: {
        x: { type: "linear", grid: { display: false }, ticks: { color: faint, maxRotation: 0, count: 3 } },
        y: {
          beginAtZero: true,
          grid: { color: () => resolved("--line"), drawBorder: false },
          ticks: { color: faint, maxTicksLimit: 4, callback: format },
        },
      },
      plugins: {
        legend: { position: "bottom", labels: { boxWidth: 12, boxHeight: 2 } },
        tooltip: {
          callbacks: {
            title: (/** @type {any[]} */ items) => new Date(items[0].parsed.x).toLocaleString("en-GB"),
            label: (/** @type {any} */ item) => `${item.dataset.label}: ${format(item.parsed.y)}`,
          },
        },
      },
    },
  });
  signal.addEventListener("abort", () => chart.destroy());

  /**
   * @param {Line[]} lines
   * @param {number} from
   * @param {number} to
   */
  function draw(lines, from, to) {
    if (signal.aborted) return;
    const isWithinDay = to - from < 86_400_000;
    Object.assign(chart.options.scales.x, { min: from, max: to });
    chart.options.scales.x.ticks.callback = isWithinDay
      ? clock
      : (/** @type {number} */ x) => new Date(x).toLocaleDateString("en-GB");
    chart.options.plugins.legend.labels.color = faint();
    // A line that the reader has hidden stays so as long as its object does.
    const known = new Map(chart.data.datasets.map((/** @type {any} */ each) => [each.label, each]));
    chart.data.datasets = lines.map(({ label, colour, points, isMark }) =>
      Object.assign(known.get(label) ?? {}, {
        label,
        data: [...points],
        borderColor: resolved(colour),
        backgroundColor: resolved(colour),
        borderWidth: isMark ? 1 : 1.8,
        borderDash: isMark ? [4, 4] : [],
        pointRadius: points.length === 1 ? 2 : 0,
      }),
    );
    chart.update();
  }
  return { node, draw };
}
