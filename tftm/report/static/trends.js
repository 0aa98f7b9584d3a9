// Counts over time, with their intervals.

const hasTrends = data.periods.length > 0;
const nDated = data.periods.length - (data.periods.at(-1) === "(blank)");

// Runs of neighbouring points. A period with no value breaks the line.
function unbroken(points) {
  const runs = [];
  for (const point of points) {
    if (runs.at(-1)?.at(-1).place === point.place - 1) runs.at(-1).push(point);
    else runs.push([point]);
  }
  return runs;
}

const isThin = (tally) => state.measure === "share" && tally.size < FEW_TEXTS;

// The places of the chosen group's periods that are drawn. One text in a thin period is 100%,
// which would flatten all the rest, so thin ones are left out unless they are the most.
function drawnPeriods() {
  const tallies = chosenGroup().periods.slice(0, nDated);
  const places = [...tallies.keys()];
  if (state.measure === "count") return { places, nLeftOut: 0 };
  const filled = places.filter((place) => tallies[place].size > 0);
  const sound = filled.filter((place) => !isThin(tallies[place]));
  const drawn = sound.length > 1 && 2 * sound.length >= filled.length ? sound : filled;
  return { places: drawn, nLeftOut: filled.length - drawn.length };
}

function trendPoints(number) {
  const measure = MEASURES[state.measure];
  const points = drawnPeriods().places.map((place) => {
    const tally = chosenGroup().periods[place];
    const count = countIn(tally, number);
    const [value, low, high] = ["estimate", "low", "high"].map((field) => measure.of(count, field));
    const range = count.isRange ? ` (${measure.format(low)} to ${measure.format(high)})` : "";
    const title = `${data.periods[place]}: ${measure.format(value)}${range} of ${several(tally.size, "text")}`;
    return { place, value, low, high, title, isThin: isThin(tally) };
  });
  return points.filter((point) => point.value !== null);
}

function trendChart(number, height) {
  const points = trendPoints(number);
  if (!points.length) return note("No estimate.");
  const [unit, suffix] = state.measure === "share" ? [100, "%"] : [1, ""];
  const [first, last] = [points[0].place, points.at(-1).place];
  const highest = points.reduce((top, point) => Math.max(top, point.high), 0);
  const levels = ticks(0, unit * highest, height > 150 ? 5 : 3);
  const [left, top, bottom] = [42, 8, height - 22];
  const y = (value) => bottom - ((bottom - top) * unit * value) / levels.at(-1);
  return fitted("div.curve.trend", (box, width) => {
    const margin = Math.min(26, width / 10);
    const step = (width - left - 1.5 * margin) / Math.max(last - first, 1);
    const x = (place) => (last > first ? left + margin / 2 + (place - first) * step : (left + width) / 2);
    const path = (run, field) => run.map((point) => [x(point.place), y(point[field])]);
    const text = (x, y, anchor, words) => draw("text", { x, y, "text-anchor": anchor }, words);
    const everyNth = Math.ceil(72 / step);
    const band = (run) =>
      run.length > 1
        ? draw("polygon", { class: "band", points: [...path(run, "high"), ...path(run, "low").reverse()].join(" ") })
        : draw("line", { class: "whisker", x1: x(run[0].place), x2: x(run[0].place), y1: y(run[0].low), y2: y(run[0].high) });
    const dot = (point) =>
      draw("circle", { cx: x(point.place), cy: y(point.value), r: step < 8 ? 1.8 : 3, class: point.isThin ? "thin" : "" }, draw("title", {}, point.title));
    const summary = `${labelName(number)}. ${points[0].title}. ${points.at(-1).title}`;
    box.replaceChildren(
      draw("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": summary },
        levels.map((level) => [
          draw("line", { x1: left, x2: width, y1: y(level / unit), y2: y(level / unit) }),
          text(left - 6, y(level / unit) + 4, "end", whole(level) + suffix),
        ]),
        data.periods.slice(first, last + 1).map((name, nth) => nth % everyNth === 0 && text(x(first + nth), bottom + 17, "middle", name)),
        unbroken(points).map((run) => [band(run), draw("polyline", { points: path(run, "value").join(" ") })]),
        points.map(dot)));
  });
}

function trendNotes(...more) {
  const group = chosenGroup();
  const isShare = state.measure === "share";
  const undated = group.periods[nDated]?.size;
  const { places, nLeftOut } = drawnPeriods();
  return note(groupSentence(),
    isShare ? `The share of each ${data.period}’s texts. ` : `The number of texts in each ${data.period}. `, countsNote(group),
    hasRanges && " The band is the likely range (90%).",
    nLeftOut > 0 && ` Not drawn: ${several(nLeftOut, data.period)} with fewer than ${FEW_TEXTS} texts.`,
    places.some((place) => isThin(group.periods[place])) && ` A hollow point rests on fewer than ${FEW_TEXTS} texts.`,
    undated > 0 && ` Left out for want of a date: ${several(undated, "text")}.`, more);
}

function trendTable(numbers) {
  const group = chosenGroup();
  const rows = numbers.flatMap((number) => group.periods.map((tally, place) => ({ number, place, count: countIn(tally, number) })));
  return tableOf([
    ...(group === allTexts ? [] : [{ name: data.by, value: () => group.name }]),
    { name: Noun, value: (row) => labelName(row.number) },
    { name: "Period", value: (row) => data.periods[row.place] },
    ...countColumns(),
  ], rows);
}

// The trend of one label.
function trendCard(item) {
  if (item.background || !hasTrends) return null;
  return exhibit({
    id: "trend", title: `By ${data.period}`, subject: item.name, controls: [groupChooser(), measureSwitch("trend")],
    content: () => [trendNotes(), trendChart(item.number, 220)],
    table: () => trendTable([item.number]),
  });
}

function trendsView() {
  const numbers = labelsIn(chosenGroup());
  const panel = (number) => make("div", make("h3", labelLink(number)), trendChart(number, 130));
  return [
    heading("Counts", "Over time", `From ${data.periods[0]} to ${data.periods[nDated - 1]}. Choose a ${noun} for a larger chart.`),
    exhibit({
      id: "trends", title: `${Noun}s by ${data.period}`, subject: chosenSubject(), controls: [groupChooser(), measureSwitch("trends")], isPage: true,
      content: () => [trendNotes(` Each ${noun} has a scale of its own.`), inPortions("trends", make("div.panels"), numbers, 12, panel)],
      table: () => trendTable(numbers),
    }),
  ];
}
