// The table of labels by group.

const MOST_GROUP_COLUMNS = 60;
// Paper and pictures cannot scroll sideways, so there the table is continued below.
const COLUMNS_A_PART = { screen: MOST_GROUP_COLUMNS + 1, paper: 5, picture: 12 };

// `darkest` is the share that gets the deepest shade.
function groupColumn(group, darkest) {
  const measure = MEASURES[state.measure];
  const cell = (number) => {
    const count = countIn(group, number);
    if (count.estimate === null) return make("div.shaded", state.measure === "count" ? countText(count) : "–");
    const [value, low, high] = ["estimate", "low", "high"].map((field) => measure.format(measure.of(count, field)));
    const depth = group.size < FEW_TEXTS ? 0 : (shareOf(count) / darkest) ** 0.75;
    const background = `color-mix(in srgb, var(--light) ${Math.round(100 * depth)}%, transparent)`;
    return make("div.shaded", { style: { background } }, value, count.isRange && make("small", `${low.replace("%", "")}–${high}`));
  };
  const name = group === allTexts ? "All texts" : group.name;
  const field = (key) => (number) => measure.exported(measure.of(countIn(group, number), key));
  const range = ["low", "high"].map((key) => ({ name: `${name} ${key}`, unit: measure.unit, value: field(key), group }));
  return { name, hint: several(group.size, "text"), unit: measure.unit, isNumber: true, value: field("estimate"), cell, range, group };
}

function crossedCard() {
  const rows = labelsIn(allTexts);
  let darkest = 1e-9;
  for (const group of data.groups.filter(({ size }) => size >= FEW_TEXTS)) {
    for (const number of Object.keys(group.counts)) darkest = Math.max(darkest, shareOf(countIn(group, number)));
  }
  const first = { name: Noun, value: labelName, cell: labelLink };
  const groups = data.groups.map((group) => groupColumn(group, darkest));
  const columns = [first, ...groups];
  const largest = new Set([...data.groups].sort((a, b) => b.size - a.size).slice(0, MOST_GROUP_COLUMNS + 1));
  const shown = groups.filter(({ group }) => largest.has(group));
  const parts = () => {
    const width = COLUMNS_A_PART[medium];
    return Array.from({ length: Math.ceil(shown.length / width) }, (_, part) => shown.slice(part * width, (part + 1) * width));
  };
  return exhibit({
    id: "crossed", title: `${Noun}s by ${data.by}`, controls: measureSwitch("crossed"), isPage: true,
    content: () => [
      note(state.measure === "share" ? "The share of each group’s texts. " : "The number of texts. ", countsNote(),
        hasRanges && " The small figures are likely ranges (90%).",
        ` Darker cells are larger shares, in groups of ${FEW_TEXTS} texts or more.`,
        shown.length < groups.length && ` The ${MOST_GROUP_COLUMNS} largest of ${whole(groups.length - 1)} groups are shown; a copy or a CSV has them all.`),
      parts().map((part) => sortableTable("crossed", columns, rows, { shown: [first, ...part] })),
    ],
    // Ranges come last, so that the figures themselves are one block to paste.
    table: () => {
      const copied = [...groups, ...(hasRanges ? groups.flatMap((column) => column.range) : [])];
      const withSize = (column) => ({ ...column, name: `${column.name}, n=${column.group.size}` });
      return tableOf([first, ...copied.map(withSize)], sorted(columns, rows));
    },
  });
}

function groupsView() {
  return [
    heading("Counts", ["By ", named(data.by)], `${several(data.texts, "text")} in ${several(data.groups.length - 1, "group")}. Choose a column’s heading to sort by it.`),
    crossedCard(),
  ];
}
