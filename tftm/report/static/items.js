// The report's data. An item is what the page lists: a label, or a topic of no label.

const data = JSON.parse(document.getElementById("data").textContent);
data.items.forEach((item, number) => (item.number = number));

const noun = data.supervised ? "label" : "topic";
const Noun = data.supervised ? "Label" : "Topic";
const nLabels = data.items.filter((item) => !item.background).length;
const isLabel = (item) => data.supervised && !item.background;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const FEW_TEXTS = 10; // too few for a share to mean much

// Label numbers past the model's own stand for labels that only the texts have.
const labelName = (number) => (number < nLabels ? data.items[number].name : data.unseen[number - nLabels]);
const labelLink = (number) => (number < nLabels ? link(data.items[number]) : named(labelName(number)));
const labelNames = (numbers) => numbers.map(labelName).join("; ");
const withCommas = (parts) => parts.map((part, place) => [place > 0 && ", ", part]);

function termsOf(topic, weighting) {
  const [terms, weights] = data.lists[weighting][topic];
  return terms.map((term, place) => [data.words[term], weights[place]]);
}

function leadingWords(item, count) {
  return termsOf(item.topics[0], data.weighting).slice(0, count).map(([word]) => word).join(", ");
}

// Words for a topic whose name is not already made of them.
function wordHint(item, count) {
  if (isLabel(item)) return "";
  const parts = item.name.split(" / ");
  const speaks = termsOf(item.topics[0], data.weighting).some(([word]) => parts.includes(word));
  return speaks ? "" : leadingWords(item, count);
}

function link(item, ...extra) {
  const hint = wordHint(item, 3);
  return make("button.link", { click: () => open(item) }, named(item.name), hint && make("small", " · ", named(hint)), extra);
}

const madeOn = new Date(`${data.date}T12:00`).toLocaleDateString("en-GB", { dateStyle: "long" });

function sourceLine() {
  return make("p.source",
    data.data_name && ["Data: ", named(data.data_name), " · "],
    data.model_name && ["Model: ", named(data.model_name), " · "],
    `Made on ${madeOn}`);
}
