// How good the suggestions are: overall, for one label, and for every label in a table.

const MEASURED = {
  "out-of-fold": "Each text was judged by a copy of the model that had not learned from it.",
  new: "The model did not learn from these texts.",
  stored: "These figures are from training, where each text was judged by a copy of the model that had not learned from it.",
};
const NO_FIGURES = { support: 0, suggested: 0, confused: [] };

const caution = () => make("p.note.foot.caution", "With so few texts, these figures are only a rough guide.");
const figuresOf = (item) => item.figures ?? NO_FIGURES;
const precisionOf = (item) => (figuresOf(item).suggested ? item.figures.precision : null);
const recallOf = (item) => (figuresOf(item).support ? item.figures.recall : null);
const f1Of = (item) => (figuresOf(item).support ? item.figures.f1 : null);
const isRough = (item) => figuresOf(item).support < FEW_TEXTS;

function qualityCard() {
  const quality = data.quality;
  if (!data.supervised) return null;
  const title = "How good the suggestions are";
  if (!quality) return card("quality", title, note(`Not measured: ${data.quality_missing}.`));
  const gauges = [
    [quality.micro_precision, "precision", "Of the labels that the model suggests, the share that the texts really have."],
    [quality.micro_recall, "recall", "Of the labels that the texts have, the share that the model finds."],
    [quality.precision_at_1, "first choice", "How often the model’s first choice is one of the text’s labels."],
  ];
  return exhibit({
    id: "quality", title,
    content: () => [
      make("div.gauges", gauges.map((each) => gauge(...each))),
      footnote(`Measured on ${several(quality.texts, "labelled text")}. ${MEASURED[quality.kind]}`,
        quality.copies > 0 && ` Equal texts count once, which leaves out ${several(quality.copies, "text")}.`,
        quality.unseen > 0 && ` The texts also carry ${several(quality.unseen, "label")} that the model never learned, counted as missed.`),
      quality.texts < 3 * FEW_TEXTS && caution(),
    ],
    table: () => [["Measure", "Value (%)", "Texts"], ...gauges.map(([share, name]) => [name, inPercent(share), quality.texts])],
  });
}

function accuracyColumns() {
  const number = (name, key) => ({ name, isNumber: true, value: (item) => figuresOf(item)[key], cell: (item) => whole(figuresOf(item)[key]) });
  const share = (name, of) => ({
    name, unit: "%", isNumber: true, value: (item) => inPercent(of(item)), cell: (item) => (of(item) === null ? "–" : percent(of(item))),
  });
  const confused = (item) => figuresOf(item).confused.map(([other]) => other);
  return [
    { name: "Label", value: (item) => item.name, cell: (item) => link(item) },
    number(data.quality.kind === "stored" ? "Training texts" : "Labelled texts", "support"),
    number("Suggested", "suggested"),
    share("Precision", precisionOf),
    share("Recall", recallOf),
    share("F1", f1Of),
    { name: "Confused with", value: (item) => labelNames(confused(item)), cell: (item) => withCommas(confused(item).map(labelLink)) },
  ];
}

function figuresCard(item) {
  if (!data.quality || !isLabel(item)) return null;
  const { support, suggested, recall, confused } = figuresOf(item);
  const right = whole(support && recall * support);
  const texts = data.quality.kind === "stored" ? "training text" : "text";
  return exhibit({
    id: "figures", title: "How well it is suggested", subject: item.name,
    content: () => [
      make("div.gauges",
        gauge(precisionOf(item), "precision",
          suggested ? `Suggested for ${several(suggested, texts)}, rightly for ${right}.` : "The model never suggested it."),
        gauge(recallOf(item), "recall",
          support ? `Found in ${right} of the ${several(support, texts)} with this label.` : `None of the ${texts}s has this label.`)),
      support + suggested > 0 && isRough(item) && caution(),
      confused.length > 0 && [
        make("h3", "When it is missed, it is confused with"),
        make("div.chips", confused.map(([other, count]) => link(data.items[other], make("span.amount", several(count, "text"))))),
      ],
      footnote(MEASURED[data.quality.kind]),
    ],
    table: () => tableOf(accuracyColumns(), [item]),
  });
}

function accuracyView() {
  const columns = accuracyColumns();
  const rows = data.items.filter(isLabel).sort((a, b) => figuresOf(b).support - figuresOf(a).support);
  return [
    heading("The model", "Precision and recall", "Choose a column’s heading to sort by it."),
    qualityCard(),
    exhibit({
      id: "accuracy", title: "Precision and recall of every label", isPage: true,
      content: () => [
        note(`F1 is high only if both are. Rows in italics rest on fewer than ${FEW_TEXTS} texts, and are only a rough guide.`),
        sortableTable("accuracy", columns, rows, { isRough }),
      ],
      table: () => tableOf(columns, sorted(columns, rows)),
    }),
  ];
}
