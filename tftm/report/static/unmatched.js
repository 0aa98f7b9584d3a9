// The texts that fit no label, and the words that may point to a theme that is missing.

function unmatchedCard() {
  if (!data.unmatched) return null;
  const { count, among, doubtful, words } = data.unmatched;
  const most = Math.max(...words.map((word) => word.texts));
  const line = ({ word, texts, expected }) =>
    bar(make("span", named(word)), span("solid", 0, texts, most), several(texts, "text"),
      expected !== null && make("small", `, against ${whole(expected)} expected`));
  const part = (title, entries, ...meaning) =>
    entries.length > 0 && [make("h3", title), note(meaning), make("ol.bars.terms", entries.map(line))];
  const [fresh, shared] = [words.filter((word) => word.expected !== null), words.filter((word) => word.expected === null)];
  return exhibit({
    id: "unmatched", title: "Texts that fit no label", hasPicture: words.length > 0,
    content: () => [
      note(make("b", `${whole(count)} of ${several(among, "text")} (${fineShare(count / among)}) fit no label.`),
        " That is people’s answer where they gave one, and otherwise the model’s. Blank texts are not counted.",
        count > 0 && !words.length && " No word sets them apart."),
      part("There may be a new theme", fresh, "These words are in more of the unlabelled texts than training led one to expect.",
        doubtful > 0 && ` The model gives a label to ${whole(doubtful)} of those texts, perhaps wrongly.`),
      part("Words that they share", shared, "These are commoner in the texts that fit no label than in the rest."),
    ],
    table: () => [
      ["What", "Word", "Texts", "Expected"],
      ["Not blank", null, among, null],
      ["Fit no label", null, count, null],
      ...words.map(({ word, texts, expected }) => [expected === null ? "Shared word" : "New word", word, texts, expected]),
    ],
  });
}
