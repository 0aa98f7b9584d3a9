// Building blocks, shared with the review page.
// Users' text enters the page only as text nodes and attribute values.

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
  if (classes.length) node.classList.add(...classes);
  if (tag === "button") node.type = "button";
  return filled(node, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

function draw(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 }).format;
const several = (count, thing) => `${whole(count)} ${thing}${count === 1 ? "" : "s"}`;
const fineShare = (share) => `${(100 * share).toFixed(share > 0 && share < 0.001 ? 2 : 1)}%`;
// Rounding must not turn "nearly always" into "always".
const percent = (share) =>
  `${share > 0 && share < 1 ? Math.min(99, Math.max(1, Math.round(100 * share))) : 100 * share}%`;

// Isolated, so that a right-to-left name does not reorder the words around it.
const named = (text) => make("bdi", text);
const clipped = (text) => make("span.clip", { title: text }, named(text));
const note = (...text) => make("p.note", text);
const footnote = (...text) => make("p.note.foot", text);
