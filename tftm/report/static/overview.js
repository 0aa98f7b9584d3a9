// The first view: the whole model.

function curveCard() {
  if (!data.curve.length) return null;
  return exhibit({
    id: "curve", title: "How training went",
    content: () => [
      note("Perplexity is how surprised the model is by the words that it learns from. A curve that has levelled off means that more training would change little."),
      curveChart(data.curve),
    ],
    table: () => [["Sweep", "Perplexity"], ...data.curve],
  });
}

function settingsCard() {
  const pairs = (entries) => make("dl", entries.map(([name, value]) => make("div", make("dt", name), make("dd", value))));
  const toggle = (event) => {
    position.unfolded.settings = event.target.open;
    remember();
  };
  const isOpen = position.unfolded.settings;
  return exhibit({
    id: "settings", title: "About this model", hasPicture: false, isLong: isOpen,
    content: () => [
      pairs(data.facts),
      (isOpen || medium === "screen") &&
        make("details", { toggle, ...(isOpen && { open: "" }) }, make("summary", "All settings"), pairs(data.settings)),
    ],
    table: () => [["Name", "Value"], ...data.facts, ...data.settings],
  });
}

function privacyNote() {
  return note(
    data.has_examples ? "This page quotes the texts: share it only with people who may read them." : "This page quotes no texts.",
    !data.has_examples && data.mistakes.length > 0 && " It gives the ids and labels of those that may be mislabelled.",
    data.min_documents > 1 && ` Its word lists leave out words found in fewer than ${data.min_documents} texts.`);
}

function trainingSentence() {
  if (!data.supervised) return `The model found its topics, groups of words that go together, in ${several(data.trained_on, "text")}. `;
  return `The model learned its labels from ${data.trained_on ? several(data.trained_on, "labelled text") : "their names and keywords alone"}. `;
}

function overview() {
  const top = data.map.length <= 12 ? columns : stack;
  return [
    heading("Overview", `${several(data.texts, "text")}, ${several(nLabels, noun)}`,
      trainingSentence(),
      `Choose a ${noun} to see the words behind it.`),
    top(countsCard(), mapCard()),
    unmatchedCard(),
    qualityCard(),
    columns(curveCard(), settingsCard()),
    privacyNote(),
  ];
}
