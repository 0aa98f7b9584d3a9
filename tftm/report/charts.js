// Bars, gauges, axes and the perplexity curve, shared with the review page.

function span(kind, from, to, most) {
  const share = (value) => `${(100 * value) / (most || 1)}%`;
  return make(`i.${kind}`, { style: { left: share(from), width: share(to - from) } });
}

function bar(name, spans, ...amount) {
  return make("li", name, make("span.track", spans), make("span.amount", amount));
}

function gauge(share, name, meaning) {
  const value = make("b", share === null ? "–" : percent(share));
  return make("div.gauge", value, name, make("span.track", span("solid", 0, share ?? 0, 1)), make("p", meaning));
}

// A box that is drawn once its width is known, and again when that changes.
// Its `fit` draws it at once, for a caller that cannot wait for the next frame.
function fitted(selector, redraw) {
  const box = make(`${selector}.fitted`);
  let width = 0;
  box.fit = () => box.clientWidth !== width && redraw(box, (width = box.clientWidth));
  const observer = new ResizeObserver(() => requestAnimationFrame(() => {
    if (box.isConnected) box.fit();
    else observer.disconnect();
  }));
  observer.observe(box);
  return box;
}

const fitAll = (root) => root.querySelectorAll(".fitted").forEach((box) => box.fit());

function ticks(low, high, count) {
  const rough = (high - low || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => factor * power >= rough));
  const first = Math.floor(low / step);
  const length = Math.max(2, Math.ceil(high / step) - first + 1);
  return Array.from({ length }, (_, place) => (first + place) * step);
}

function curveChart(points) {
  const values = points.map(([, value]) => value);
  const [lastSweep, lastValue] = points.at(-1);
  const levels = ticks(Math.min(...values), Math.max(...values), 4);
  const [height, left, top, bottom] = [220, 48, 10, 178];
  const y = (value) => bottom - ((bottom - top) * (value - levels[0])) / (levels.at(-1) - levels[0]);
  const summary = `Perplexity went from ${whole(values[0])} to ${whole(lastValue)}`;
  return fitted("div.curve", (box, width) => {
    const x = (sweep) => left + ((width - left - 14) * sweep) / (lastSweep || 1);
    const text = (x, y, anchor, words) => draw("text", { x, y, "text-anchor": anchor }, words);
    box.replaceChildren(
      draw("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": summary },
        levels.map((level) => [
          draw("line", { x1: left, x2: width, y1: y(level), y2: y(level) }),
          text(left - 8, y(level) + 4, "end", whole(level)),
        ]),
        ticks(0, lastSweep, 5)
          .filter((sweep) => sweep <= lastSweep)
          .map((sweep) => text(x(sweep), bottom + 18, "middle", whole(sweep))),
        text((left + width) / 2, height - 4, "middle", "Passes over the texts (sweeps)"),
        draw("polyline", { points: points.map(([sweep, value]) => [x(sweep), y(value)]).join(" ") }),
        draw("circle", { cx: x(lastSweep), cy: y(lastValue), r: 3.5 })));
  });
}
