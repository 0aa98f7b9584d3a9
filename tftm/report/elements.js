// Building blocks. Users' text enters the page only as text nodes and attribute values.

const data = JSON.parse(document.getElementById("data").textContent);
const noun = data.supervised ? "label" : "topic";
const nLabels = data.items.filter((item) => !item.background).length;

function filled(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(node.style, value);
    else if (typeof value === "function") node.addEventListener(key, value);
    else node.setAttribute(key, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// make("p.note", {title: "optional attributes"}, children...). Empty children are left out.
function make(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (tag === "button") node.type = "button";
  return filled(node, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

function draw(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 }).format;
const several = (count, thing) => `${whole(count)} ${thing}${count === 1 ? "" : "s"}`;
const fineShare = (share) => `${(100 * share).toFixed(share < 0.001 ? 2 : 1)}%`;
// Rounding must not turn "nearly always" into "always".
const percent = (share) =>
  `${share > 0 && share < 1 ? Math.min(99, Math.max(1, Math.round(100 * share))) : 100 * share}%`;

// Isolated, so that a right-to-left name does not reorder the words around it.
const named = (text) => make("bdi", text);
const clipped = (text) => make("span.clip", { title: text }, named(text));
const note = (...text) => make("p.note", text);
const footnote = (...text) => make("p.note.foot", text);
const columns = (...cards) => cards.some(Boolean) && make("div.columns", cards);
const stack = (...cards) => cards.some(Boolean) && make("div.stack", cards);

function card(id, title, control, ...content) {
  return make("section.card", { id }, make("header", make("h2", title), control), content);
}

function link(item, ...extra) {
  const hint = !isLabel(item) && make("small", " · ", named(leadingWords(item, 3)));
  return make("button.link.clip", { click: () => open(item), title: item.name }, named(item.name), hint, extra);
}

// Fill `holder` with the first entries, and offer the rest in ever larger portions.
function inPortions(holder, entries, first, render) {
  const box = make("div", holder);
  const extend = (from, to) => {
    holder.append(...entries.slice(from, to).map(render));
    if (to >= entries.length) return;
    const click = (event) => {
      event.currentTarget.remove();
      extend(to, 4 * to);
      const next = holder.children[to];
      (next.querySelector("button") ?? next).focus();
    };
    box.append(make("button.link.more", { click }, `Show more (${whole(entries.length - to)} left)`));
  };
  extend(0, entries.length <= first + 3 ? entries.length : first);
  return box;
}

function termsOf(topic, weighting) {
  const [terms, weights] = data.topics[topic][weighting];
  return terms.map((term, place) => [data.words[term], weights[place]]);
}

function leadingWords(item, count) {
  return termsOf(item.topics[0], data.weighting).slice(0, count).map(([word]) => word).join(", ");
}

const isLabel = (item) => data.supervised && !item.background;
const sizeOf = (item) =>
  isLabel(item)
    ? make("span.amount", { title: several(item.size, "training text") }, whole(item.size))
    : make("span.amount", { title: "Share of the training texts’ words" }, fineShare(item.share));
