// Draws accuracy against the number of texts labelled, and says what the model is doing.

import { labels } from "./labels.js";
import { isRunning, status } from "./server.js";

let shown = null;

export function renderProgress() {
  const { curve } = status;
  const state = modelState();
  const contents = JSON.stringify([curve, state]);
  if (contents === shown) return;
  shown = contents;
  const latest = curve.at(-1);
  document.getElementById("progress").replaceChildren(
    make("header", make("h2", "Accuracy"), make(status.problems.fit ? "small.caution" : "small", { id: "model-state" }, state)),
    latest
      ? note(
          make("b", `The best suggestion is right for about ${percent(latest.estimate)} of texts`),
          ` (90% interval: ${percent(latest.low)} to ${percent(latest.high)}), which rests on ${several(latest.n_rows, "text")} drawn at random. `,
          "Stop when the curve is level and the band is narrow enough for you.")
      : note("Some texts are drawn at random. Once a few of those are labelled, a curve here shows when to stop."),
    ...(latest ? [accuracyChart(curve)] : []));
}

function modelState() {
  if (status.problems.fit) return `No new model: ${status.problems.fit}`;
  if (labels.size < 2) return "Suggestions begin when there are two labels";
  if (!isRunning("fit")) return "The model is ready";
  return status.fits ? "Learning from your answers…" : "Fitting the first model. You can begin without it.";
}

function accuracyChart(points) {
  const [height, left, top, bottom] = [170, 44, 10, 128];
  const maxLabelled = points.at(-1).n_labelled;
  const steps = ticks(0, maxLabelled, 5).filter((count) => count <= maxLabelled);
  const y = (share) => bottom - (bottom - top) * share;
  return fitted("div.curve", (box, width) => {
    const x = (count) => left + ((width - left - 20) * count) / maxLabelled;
    const line = (field) => points.map((point) => [x(point.n_labelled), y(point[field])]);
    const text = (x, y, anchor, words) => draw("text", { x, y, "text-anchor": anchor }, words);
    const [cx, cy] = line("estimate").at(-1);
    const interval = [line("low").at(-1), line("high").at(-1)];
    box.replaceChildren(
      draw("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Accuracy against the number of texts labelled" },
        draw("polygon", { class: "band", points: [...line("high"), ...line("low").reverse()].join(" ") }),
        [0, 0.25, 0.5, 0.75, 1].map((level) => [
          draw("line", { x1: left, x2: width, y1: y(level), y2: y(level) }),
          text(left - 8, y(level) + 4, "end", percent(level)),
        ]),
        steps.map((count) => text(x(count), bottom + 18, "middle", whole(count))),
        text((left + width) / 2, height - 4, "middle", "Texts labelled"),
        draw("polyline", { points: line("estimate").join(" ") }),
        draw("polyline", { points: interval.join(" ") }),
        draw("circle", { cx, cy, r: 3.5 })));
  });
}
