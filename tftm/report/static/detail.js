// The view of one label or topic.

const WEIGHTINGS = {
  distinctive: {
    meaning: (kind) => `Words that are common in this ${kind} and rare in others.`,
    format: rounded,
    column: { name: "Weight", value: (row) => row.weight },
  },
  frequent: {
    meaning: (kind) => `The commonest words, each with its share of all the words in this ${kind}.`,
    format: fineShare,
    column: { name: "Share of words", unit: "%", value: (row) => Number((100 * row.weight).toPrecision(3)) },
  },
};

function termsCard(item) {
  const { meaning, format, column } = WEIGHTINGS[state.weighting];
  const hasParts = item.topics.length > 1;
  const parts = item.topics.map((topic, place) => ({
    name: hasParts ? `${item.name} #${place + 1}` : item.name,
    key: `terms-${topic}`,
    terms: termsOf(topic, state.weighting),
  }));
  const chart = ({ name, key, terms }) => {
    const line = ([word, weight]) => bar(make("span", named(word)), span("solid", 0, weight, terms[0][1]), format(weight));
    return [
      hasParts && make("h3", named(name)),
      terms.length
        ? inPortions(key, make("ol.bars.terms"), terms, hasParts ? 6 : 15, line)
        : note(`No word here is found in ${several(data.min_documents, "text")} or more.`),
    ];
  };
  const rows = parts.flatMap(({ name, terms }) => terms.map(([word, weight]) => ({ name, word, weight })));
  return exhibit({
    id: "terms", title: "Words", subject: item.name, isLong: true,
    controls: switcher("terms", "weighting", "Order of the words", { distinctive: "Distinctive", frequent: "Frequent (Φ)" }),
    content: () => [note(meaning(isLabel(item) && !hasParts ? "label" : "topic")), parts.map(chart)],
    table: () => tableOf([{ name: Noun, value: (row) => row.name }, { name: "Word", value: (row) => row.word }, column], rows),
  });
}

function similarCard(item) {
  const others = data.similar[item.number];
  return others && card("similar", `Similar ${noun}s`, make("div.chips", others.map((other) => link(data.items[other]))));
}

function countSentence(item) {
  if (item.background || !allTexts) return null;
  const { counted, estimate, low, high, isRange } = countIn(allTexts, item.number);
  const among = `of this report’s ${several(data.texts, "text")}`;
  if (!data.supervised) return `It is the main topic of ${whole(counted)} ${among}. `;
  if (estimate === null) return "The model does not know it well enough to count it in unlabelled texts. ";
  return isRange
    ? `It applies to about ${whole(estimate)} ${among} (likely ${whole(low)} to ${whole(high)}). `
    : `It applies to ${estimate ? whole(estimate) : "none"} ${among}. `;
}

function detail(item) {
  const share = `${fineShare(item.share)} of the words in the training texts.`;
  const [eyebrow, training] = isLabel(item)
    ? ["Label", `The model learned it from ${several(item.size, "training text")}.`]
    : item.background
      ? ["Background topic", `Wording that belongs to no label, and is never suggested: ${share}`]
      : [`Topic ${item.number}`, `It accounts for ${share}`];
  const [terms, figures, groups, similar, typical, secondLook] =
    [termsCard, figuresCard, groupsCard, similarCard, typicalCard, secondLookCard].map((part) => part(item));
  // Cards move between the columns so that neither is left half empty.
  const [left, right] = figures
    ? [[terms, typical], [figures, groups, similar, secondLook]]
    : [[terms, typical && similar], [typical, groups, !typical && similar]];
  return [
    heading(eyebrow, named(item.name), countSentence(item), training, item.key && [" In the data it is ", named(item.key), "."]),
    trendCard(item),
    columns(stack(...left), stack(...right)),
  ];
}
