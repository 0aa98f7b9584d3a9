// The view of one label or topic.

const WEIGHTINGS = {
  tfitf: ["Distinctive (TF-ITF)", (kind) => `Words that are common in this ${kind} and rare in the others.`, rounded],
  phi: ["Frequent (Φ)", (kind) => `The commonest words, each with its share of all the words in this ${kind}.`, fineShare],
};
let weighting = data.weighting; // kept from one label to the next

function termsCard(item) {
  const content = make("div");
  const buttons = Object.entries(WEIGHTINGS).map(([key, [name]]) =>
    make("button", { value: key, click: () => show(key) }, name));
  function show(key) {
    weighting = key;
    const [, meaning, format] = WEIGHTINGS[key];
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === key);
    const parts = item.topics.length > 1;
    const lists = item.topics.map((topic) => {
      const terms = termsOf(topic, key);
      const line = ([word, weight]) => bar(clipped(word), span("solid", 0, weight, terms[0][1]), format(weight));
      return [
        parts && make("h3", named(data.topics[topic].name)),
        terms.length
          ? inPortions(make("ol.bars.terms"), terms, parts ? 6 : 15, line)
          : note(`No word here is found in ${several(data.min_documents, "text")} or more.`),
      ];
    });
    content.replaceChildren(make("div", note(meaning(isLabel(item) && !parts ? "label" : "topic")), lists));
  }
  show(weighting);
  const control = make("div.switch", { role: "group", "aria-label": "Order of the words" }, buttons);
  return card("terms", "Words", control, content);
}

function figuresCard(item) {
  if (!item.figures) return null;
  const { support, suggested, precision, recall, confused } = item.figures;
  const right = whole(recall * support);
  return card("figures", "How well it is suggested", null,
    make("div.gauges",
      suggested
        ? gauge(precision, "precision", `Suggested for ${several(suggested, "text")}, rightly for ${right}.`)
        : gauge(null, "precision", "The model never suggested it."),
      support
        ? gauge(recall, "recall", `Found in ${right} of the ${several(support, "text")} with this label.`)
        : gauge(null, "recall", "None of these texts has this label.")),
    support + suggested > 0 && support < FEW_TEXTS && caution(),
    confused.length > 0 && [
      make("h3", "When it is missed, it is confused with"),
      make("div.chips", confused.map(([other, count]) => link(data.items[other], make("span.amount", several(count, "text"))))),
    ],
    footnote(MEASURED[data.quality.kind]));
}

function groupsCard(item) {
  if (item.background || data.groups.length < 2) return null;
  const weak = data.groups[0].counts[item.number]?.[1] === null;
  const nothing = (group) => [0, weak && group.unlabelled ? null : 0, 0, 0];
  const rows = data.groups.slice(1).map((group) => countRow(group.name, group.counts[item.number] ?? nothing(group), group.size));
  return card("groups", ["Texts by ", named(data.by)], null, note(countsNote()), countBars(rows, clipped));
}

function similarCard(item) {
  if (!item.similar.length) return null;
  return card("similar", `Similar ${noun}s`, null, make("div.chips", item.similar.map((other) => link(data.items[other]))));
}

// `pieces` are plain and highlighted in turn.
function quotation({ pieces, id, given, suggested }) {
  const names = (lead, labels) =>
    labels && [` · ${lead} `, labels.length ? labels.map((label, place) => [place > 0 && ", ", named(label)]) : "none"];
  return make("figure",
    make("blockquote", { dir: "auto" }, pieces.map((piece, place) => (place % 2 ? make("mark", piece) : piece))),
    make("figcaption", "Text ", named(id), names("Labelled:", given), names("Suggested:", suggested)));
}

function typicalCard(item) {
  if (!item.typical) return null;
  return card("typical", "Typical texts", null,
    note(`The highlighted words point most strongly to this ${noun}.`), item.typical.map(quotation));
}

function mistakesCard(item) {
  if (!item.missing && !item.doubtful) return null;
  return card("mistakes", "Worth a second look", null,
    note("Here the model clearly disagrees with a text’s labels. Either may be wrong."),
    item.missing && [make("h3", "This label may be missing"), item.missing.map(quotation)],
    item.doubtful && [make("h3", "This label may not belong"), item.doubtful.map(quotation)]);
}

function countSentence(item) {
  if (item.background || !data.groups.length) return null;
  const [counted, estimate, low, high] = data.groups[0].counts[item.number] ?? [0, 0, 0, 0];
  const among = `of this report’s ${several(data.texts, "text")}`;
  if (!data.supervised) return ` It is the main topic of ${whole(counted)} ${among}.`;
  if (estimate === null) return " The model does not know it well enough to count it in unlabelled texts.";
  return high > low
    ? ` It applies to about ${whole(estimate)} ${among} (likely ${whole(low)} to ${whole(high)}).`
    : ` It applies to ${estimate ? whole(estimate) : "none"} ${among}.`;
}

function detail(item) {
  const share = `${fineShare(item.share)} of the words in the training texts.`;
  const [eyebrow, lead] = isLabel(item)
    ? ["Label", `Learned from ${several(item.size, "training text")}.`]
    : item.background
      ? ["Background topic", `Wording that belongs to no label, and is never suggested: ${share}`]
      : [`Topic ${item.number}`, `It accounts for ${share}`];
  const [terms, figures, groups, similar, typical, mistakes] =
    [termsCard, figuresCard, groupsCard, similarCard, typicalCard, mistakesCard].map((part) => part(item));
  // Cards move between the columns so that neither is left half empty.
  const [left, right] = figures
    ? [[terms, typical], [figures, groups, similar, mistakes]]
    : [[terms, typical && similar], [typical, groups, !typical && similar]];
  return [
    heading(eyebrow, named(item.name), lead, countSentence(item), item.key && [" In the data it is ", named(item.key), "."]),
    columns(stack(...left), stack(...right)),
  ];
}
