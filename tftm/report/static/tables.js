// Tables that sort by any column.
//
// A column is {name, value(row)}, and optionally `cell(row)` to show in place of the value,
// `hint` under its name, `unit` for copies, and `isNumber`.

// `state.sort` is a column's place, with a minus for descending. Empty cells always come last.
function sorted(columns, rows) {
  const column = state.sort && columns[Math.abs(state.sort)];
  if (!column) return rows;
  const sign = state.sort.startsWith("-") ? -1 : 1;
  const compare = column.isNumber ? (a, b) => a - b : byName;
  const isEmpty = (value) => value === null || value === "";
  return rows
    .map((row) => [column.value(row), row])
    .sort(([a], [b]) => isEmpty(a) - isEmpty(b) || (isEmpty(a) ? 0 : sign * compare(a, b)))
    .map(([, row]) => row);
}

function columnHead(column, place) {
  const [ascending, descending] = [`${place}`, `-${place}`];
  const [first, second] = column.isNumber ? [descending, ascending] : [ascending, descending];
  const click = () => choose({ sort: state.sort === first ? second : first });
  const direction = { [ascending]: "ascending", [descending]: "descending" }[state.sort];
  return make(column.isNumber ? "th.number" : "th", { scope: "col", ...(direction && { "aria-sort": direction }) },
    make("button", { id: `column-${place}`, click }, make("span", named(column.name)), column.hint && make("small", column.hint)));
}

// `shown` are the columns to draw, where paper has no room for all.
function sortableTable(key, columns, rows, { shown = columns, isRough = () => false } = {}) {
  const cell = (row) => (column, place) =>
    make(place ? (column.isNumber ? "td.number" : "td") : "th", place ? {} : { scope: "row" },
      column.cell ? column.cell(row) : named(column.value(row)));
  const line = (row) => make(isRough(row) ? "tr.rough" : "tr", shown.map(cell(row)));
  const body = make("tbody");
  const head = make("thead", make("tr", shown.map((column) => columnHead(column, columns.indexOf(column)))));
  return inPortions(key, body, sorted(columns, rows), 100, line, make("div.scroller", make("table", head, body)));
}

function tableOf(columns, rows) {
  const headings = columns.map(({ name, unit }) => (unit ? `${name} (${unit})` : name));
  return [headings, ...rows.map((row) => columns.map((column) => column.value(row)))];
}
