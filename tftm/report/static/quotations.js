// Single texts: a label's typical ones, and likely labelling mistakes.

const MISTAKES_NOTE = "Here the model clearly disagrees with a text’s labels. Either may be wrong.";

const quotedText = (entry) => (entry.quotation ? data.quoted[entry.quotation.text] : "");

// The passage with the evidence, which unfolds to the whole text.
function blockquote({ text, window: passage, marks }) {
  const characters = Array.from(data.quoted[text]); // Places count code points.
  const key = `text-${text}`;
  const box = make("blockquote", { dir: "auto" });
  const isCut = passage[1] - passage[0] < characters.length;
  const toggle = () => {
    position.unfolded[key] = !position.unfolded[key];
    fill();
    box.querySelector("button").focus({ preventScroll: true });
    box.scrollIntoView({ block: "nearest" });
    remember();
  };
  function fill() {
    const isWhole = Boolean(position.unfolded[key]);
    const [start, stop] = isWhole ? [0, characters.length] : passage;
    const piece = (from, to) => characters.slice(from, to).join("");
    const pieces = [start > 0 && "… "];
    let at = start;
    for (const [from, to] of marks.filter(([from, to]) => from >= start && to <= stop)) {
      pieces.push(piece(at, from), make("mark", piece(from, to)));
      at = to;
    }
    pieces.push(piece(at, stop), stop < characters.length && "\u00a0…");
    if (isCut && medium === "screen") {
      pieces.push(make("button.link.more", { click: toggle, "aria-expanded": isWhole }, isWhole ? "Show less" : "Show all"));
    }
    box.classList.toggle("whole", isWhole);
    box.replaceChildren(...pieces.filter(Boolean));
  }
  fill();
  return box;
}

// Duplicates of a text share an entry.
function idsOf({ ids }) {
  const listed = withCommas(ids.slice(0, 5).map((id) => named(id)));
  return make("span", listed, ids.length > 5 && ` and ${whole(ids.length - 5)} more`);
}

function textFigure(entry) {
  const names = (lead, numbers) => numbers && [` · ${lead} `, numbers.length ? withCommas(numbers.map((number) => named(labelName(number)))) : "none"];
  return make("figure",
    entry.quotation && blockquote(entry.quotation),
    make("figcaption", entry.ids.length > 1 ? "Texts " : "Text ", idsOf(entry), names("Labelled:", entry.given), names("May lack:", entry.missing)));
}

const ID_COLUMN = { name: "Id", value: (entry) => entry.ids[0], cell: idsOf };
const TEXT_COLUMN = { name: "Text", value: quotedText, cell: (entry) => entry.quotation && blockquote(entry.quotation) };
const labelsColumn = (name, key) => ({
  name, value: (entry) => labelNames(entry[key] ?? []), cell: (entry) => withCommas(entry[key].map(labelLink)),
});
const MISTAKE_COLUMNS = [
  ID_COLUMN,
  labelsColumn("Labelled", "given"),
  labelsColumn("May be missing", "missing"),
  labelsColumn("May not belong", "doubtful"),
  { name: "How sure", unit: "%", isNumber: true, value: (entry) => inPercent(entry.chance), cell: (entry) => percent(Math.min(entry.chance, 0.99)) },
  ...(data.has_examples ? [TEXT_COLUMN] : []),
];

// A copied table has a row for every id, since each must be put right.
const mistakesTable = (entries) => tableOf(MISTAKE_COLUMNS, entries.flatMap((entry) => entry.ids.map((id) => ({ ...entry, ids: [id] }))));

function typicalCard(item) {
  const entries = data.typical[item.number];
  if (!entries) return null;
  return exhibit({
    id: "typical", title: "Typical texts", subject: item.name, hasPicture: false, isLong: true,
    content: () => [note(`The highlighted words point most strongly to this ${noun}.`), entries.map(textFigure)],
    table: () => tableOf([ID_COLUMN, TEXT_COLUMN, ...(data.supervised ? [labelsColumn("Labelled", "given")] : [])], entries),
  });
}

function secondLookCard(item) {
  const [missing, doubtful] = ["missing", "doubtful"].map((kind) => data.mistakes.filter((entry) => entry[kind].includes(item.number)));
  if (!missing.length && !doubtful.length) return null;
  const part = (key, title, entries) => entries.length > 0 && [make("h3", title), inPortions(key, make("div"), entries, 3, textFigure)];
  return exhibit({
    id: "second-look", title: "Worth a second look", subject: item.name, hasPicture: false, isLong: true,
    content: () => [note(MISTAKES_NOTE), part("missing", "This label may be missing", missing), part("doubtful", "This label may not belong", doubtful)],
    table: () => mistakesTable([...missing, ...doubtful]),
  });
}

function mistakesView() {
  const count = data.mistakes.reduce((sum, entry) => sum + entry.ids.length, 0);
  const quoting = !data.has_examples
    ? " The texts are not quoted: look them up by id, or make the report with examples."
    : ` The highlighted words point to the first missing label.${data.mistakes.every(quotedText) ? "" : " Only the surest are quoted."}`;
  return [
    heading("The labels", "Likely mistakes",
      count ? `${whole(count)} of the ${several(data.labelled, "labelled text")} may be worth a second look.` : "The model clearly disagrees with no text’s labels."),
    count > 0 && exhibit({
      id: "mistakes", title: "Likely labelling mistakes", hasPicture: false, isPage: true,
      content: () => [note(MISTAKES_NOTE, quoting), sortableTable("mistakes", MISTAKE_COLUMNS, data.mistakes)],
      table: () => mistakesTable(sorted(MISTAKE_COLUMNS, data.mistakes)),
    }),
  ];
}
