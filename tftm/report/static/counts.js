// Counts of the report's texts: by label, and by group.
//
// A tally is all texts, a group of them, or one period of either.

const allTexts = data.groups[0];
const hasGroups = data.groups.length > 1;
const chosenGroup = () => data.groups[state.group];
const chosenSubject = () => chosenGroup() !== allTexts && chosenGroup().name;
const hasRanges = !data.supervised || data.labelled < data.texts;

// The estimate is null where there is too little evidence to make one.
function countIn(tally, number) {
  const isWeak = tally.unlabelled > 0 && allTexts.counts[number]?.[1] === null;
  const [counted, estimate, low, high] = tally.counts[number] ?? [0, isWeak ? null : 0, 0, 0];
  return { counted, estimate, low, high, among: tally.size, best: estimate ?? counted, isRange: estimate !== null && high > low };
}

const shareOf = (count, field = "estimate") => (count.estimate === null || !count.among ? null : count[field] / count.among);
const countText = ({ counted, estimate }) => (estimate !== null ? whole(estimate) : counted ? `${whole(counted)}+` : "–");

// The labels that a tally has, the commonest first.
function labelsIn(tally) {
  return Object.keys(tally.counts).map(Number).sort((a, b) => countIn(tally, b).best - countIn(tally, a).best);
}

const MEASURES = {
  share: { of: shareOf, format: fineShare, exported: inPercent, unit: "%" },
  count: { of: (count, field = "estimate") => (count.estimate === null ? null : count[field]), format: whole, exported: (value) => value },
};
const measureSwitch = (owner) => switcher(owner, "measure", "What is shown", { share: "Share", count: "Count" });

function groupChooser() {
  const option = (group, place) =>
    make("option", { value: place, ...(group === chosenGroup() && { selected: "" }) },
      `${place ? `\u2068${group.name}\u2069` : "All texts"} (${whole(group.size)})`);
  const change = (event) => choose({ group: event.target.value });
  return hasGroups && make("select", { id: "group", "aria-label": `Choose by ${data.by}`, change }, data.groups.map(option));
}

function groupSentence() {
  const group = chosenGroup();
  return group !== allTexts && make("b", named(data.by), ": ", named(group.name), ` (${several(group.size, "text")}). `);
}

function countsNote(tally = allTexts) {
  if (!data.supervised) return "Each text is counted once, under its main topic.";
  if (!tally.unlabelled) return "Counted from the labels that the texts already have.";
  if (!data.trained_on && !data.labelled) return "No text is labelled, so nothing says how far the model errs. Label some texts drawn at random to get estimates.";
  return tally.unlabelled < tally.size
    ? `Counted in ${several(tally.size - tally.unlabelled, "labelled text")} and estimated in the other ${whole(tally.unlabelled)}, allowing for the model’s usual errors.`
    : "These texts have no labels yet, so the counts are estimates that allow for the model’s usual errors.";
}

// The columns that every copied count has, for rows with a `count`.
function countColumns() {
  const inTexts = (field) => ({ count }) => MEASURES.count.of(count, field);
  const asShare = (field) => ({ count }) => inPercent(shareOf(count, field));
  const ifRanges = (...columns) => (hasRanges ? columns : []);
  return [
    { name: "Count", value: inTexts("estimate") },
    ...ifRanges({ name: "Count low", value: inTexts("low") }, { name: "Count high", value: inTexts("high") }),
    ...(hasRanges && data.supervised && data.labelled ? [{ name: "Already labelled", value: ({ count }) => count.counted }] : []),
    { name: "Out of", value: ({ count }) => count.among },
    { name: "Share", unit: "%", value: asShare("estimate") },
    ...ifRanges({ name: "Share low", unit: "%", value: asShare("low") }, { name: "Share high", unit: "%", value: asShare("high") }),
  ];
}

// Each row is {name(), count}. `aside` gives the small print after a row's figure.
function countBars(key, rows, measure, aside) {
  const scaled = (count, field) => (measure === MEASURES.share ? count[field] / (count.among || 1) : count[field]);
  const counts = rows.map((row) => row.count);
  // One text in a tiny group is 100%, which would dwarf the other bars.
  const dropsThin = measure === MEASURES.share && counts.some((count) => count.among >= FEW_TEXTS);
  const hasBar = (count) => !dropsThin || count.among >= FEW_TEXTS;
  const most = counts.filter(hasBar).reduce((top, count) => Math.max(top, scaled(count, count.isRange ? "high" : "best")), 0);
  const hasLongNames = rows.slice(0, 20).some(({ name }) => name().textContent.length > 16);
  const line = ({ name, count }) => {
    const spans = hasBar(count) && [
      span("estimated", 0, scaled(count, "best"), most),
      data.supervised && span("solid", 0, scaled(count, "counted"), most),
      count.isRange && span("range", scaled(count, "low"), scaled(count, "high"), most),
    ];
    if (count.estimate === null) return bar(name(), spans, count.counted > 0 && countText(count), make("small", " no estimate"));
    const [value, low, high] = ["estimate", "low", "high"].map((field) => measure.format(scaled(count, field)));
    return bar(name(), spans, value, make("small", count.isRange && ` (${low.replace("%", "")}–${high})`, make("span.aside", aside(count))));
  };
  return [
    counts.some((count) => count.isRange) &&
      make("div.legend",
        data.supervised && counts.some((count) => count.counted) && legendKey("solid", "Already labelled"),
        data.supervised && legendKey("estimated", "Estimated"),
        legendKey("range", "Likely range (90%)")),
    make(hasLongNames ? "div.long-names" : "div", inPortions(key, make("ol.bars"), rows, 20, line)),
    !counts.every(hasBar) && footnote(`Groups of fewer than ${FEW_TEXTS} texts have no bar.`),
    counts.some((count) => count.estimate === null) &&
      footnote("“No estimate”: the model does not know the label well enough to count it in unlabelled texts."),
  ];
}

function countsCard() {
  const title = `Texts for each ${noun}`;
  if (!allTexts) return card("counts", title, note(`No counts: ${data.counts_missing}.`));
  const group = chosenGroup();
  const rows = labelsIn(group).map((number) => ({ number, name: () => labelLink(number), count: countIn(group, number) }));
  const groupColumn = group === allTexts ? [] : [{ name: data.by, value: () => group.name }];
  return exhibit({
    id: "counts", title, subject: chosenSubject(), controls: groupChooser(), isLong: true,
    content: () => [
      note(groupSentence(), countsNote(group)),
      rows.length ? countBars("counts", rows, MEASURES.count, (count) => fineShare(shareOf(count))) : note("None to show."),
    ],
    table: () => tableOf([...groupColumn, { name: Noun, value: (row) => labelName(row.number) }, ...countColumns()], rows),
  });
}

// One label, in each group.
function groupsCard(item) {
  if (item.background || !hasGroups) return null;
  const rows = data.groups.slice(1).map((group) => ({ group, name: () => named(group.name), count: countIn(group, item.number) }));
  const isShare = state.measure === "share";
  const aside = (count) => `${isShare ? `${whole(count.estimate)} ` : ""}of ${whole(count.among)}`;
  return exhibit({
    id: "groups", title: `Texts by ${data.by}`, subject: item.name, controls: measureSwitch("groups"), isLong: true,
    content: () => [note(isShare && "As a share of each group’s texts. ", countsNote()), countBars("groups", rows, MEASURES[state.measure], aside)],
    table: () => tableOf([{ name: data.by, value: (row) => row.group.name }, ...countColumns()], rows),
  });
}
