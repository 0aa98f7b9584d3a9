// The first view: the whole model.

const MEASURED = {
  "out-of-fold": "Each text was judged by a copy of the model that had not learned from it.",
  new: "The model did not learn from these texts.",
  mixed: "The model learned from some of these texts. Those were judged by a copy of it that had not.",
  stored: "These figures are from training, where each text was judged by a copy of the model that had not learned from it.",
};

const FEW_TEXTS = 10;
const caution = () => make("p.note.foot.caution", "With so few texts, these figures are only a rough guide.");

function heading(eyebrow, title, ...lead) {
  return make("header", make("p.eyebrow", eyebrow), make("h1", { tabindex: -1 }, title), make("p.lead", lead));
}

function countRow(name, [counted, estimate, low, high], among) {
  return { name, counted, estimate, low, high, among };
}

function countsNote() {
  if (!data.supervised) return "Each text is counted once, under its main topic.";
  if (data.labelled === data.texts) return "Counted from the labels that the texts already have.";
  return data.labelled
    ? `Counted in ${several(data.labelled, "labelled text")} and estimated in the other ${whole(data.texts - data.labelled)}, allowing for the model’s usual errors.`
    : "These texts have no labels yet, so the counts are estimates that allow for the model’s usual errors.";
}

function countsCard() {
  const title = `Texts for each ${noun}`;
  if (!data.groups.length) return card("counts", title, null, note(`No counts: ${data.counts_missing}.`));
  const chart = make("div");
  const name = (number) => (number < nLabels ? link(data.items[number]) : clipped(data.unseen[number - nLabels]));
  const show = (group) => {
    const rows = Object.entries(group.counts).map(([number, counts]) => countRow(number, counts));
    rows.sort((a, b) => (b.estimate ?? b.counted) - (a.estimate ?? a.counted));
    chart.replaceChildren(rows.length ? make("div", countBars(rows, name)) : note("None to show."));
  };
  show(data.groups[0]);
  const chooser = data.groups.length > 1 &&
    make("select", { "aria-label": `Choose by ${data.by}`, change: (event) => show(data.groups[event.target.selectedIndex]) },
      data.groups.map((group, place) =>
        make("option", `${place ? `${data.by}: \u2068${group.name}\u2069` : "All texts"} (${whole(group.size)})`)));
  return card("counts", title, chooser, note(countsNote()), chart);
}

function qualityCard() {
  const quality = data.quality;
  if (!data.supervised) return null;
  const title = "How good the suggestions are";
  if (!quality) return card("quality", title, null, note(`Not measured: ${data.quality_missing}.`));
  return card("quality", title, null,
    make("div.gauges",
      gauge(quality.micro_precision, "precision", "Of the labels that the model suggests, the share that the texts really have."),
      gauge(quality.micro_recall, "recall", "Of the labels that the texts have, the share that the model finds."),
      gauge(quality.precision_at_1, "first choice", "How often the model’s first choice is one of the text’s labels.")),
    footnote(`Measured on ${several(quality.texts, "labelled text")}. ${MEASURED[quality.kind]}`,
      quality.unseen > 0 && ` The texts also carry ${several(quality.unseen, "label")} that the model never learned, counted as missed.`),
    quality.texts < 3 * FEW_TEXTS && caution());
}

function curveCard() {
  if (!data.curve.length) return null;
  return card("curve", "How training went", null,
    note("Perplexity is how surprised the model is by the words that it learns from. A curve that has levelled off means that more training would change little."),
    curveChart(data.curve));
}

function settingsCard() {
  const table = (pairs) => make("dl", pairs.map(([name, value]) => make("div", make("dt", name), make("dd", value))));
  return card("settings", "About this model", null,
    table(data.facts),
    make("details", make("summary", "All settings"), table(data.settings)));
}

function overview() {
  const top = data.map.length <= 12 ? columns : stack;
  return [
    heading("Overview", `${several(data.texts, "text")}, ${several(nLabels, noun)}`,
      data.supervised
        ? `The model learned its labels from ${several(data.trained_on, "labelled text")}. `
        : `The model found its topics, groups of words that go together, in ${several(data.trained_on, "text")}. `,
      `Choose a ${noun} to see the words behind it.`),
    top(mapCard(), countsCard()),
    qualityCard(),
    columns(curveCard(), settingsCard()),
    note(data.has_examples ? "This page quotes the texts: share it only with people who may read them." : "This page quotes no texts.",
      data.min_documents > 1 && ` Its word lists leave out words found in fewer than ${data.min_documents} training texts.`),
  ];
}
