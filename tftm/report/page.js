// The list, its search, and moving between views.

const [view, search, order, list, found, home] =
  ["view", "search", "order", "list", "found", "overview"].map((id) => document.getElementById(id));
// Case and Latin accents are ignored. Other scripts' marks change the letter, so they stay.
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().normalize("NFC");
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const f1 = ({ figures }) => (figures?.support ? figures.f1 : 2);
const ORDERS = {
  "Commonest first": (a, b) => b.size - a.size || b.share - a.share,
  "By name": (a, b) => byName(a.name, b.name),
  ...(data.quality && { "Weakest first": (a, b) => f1(a) - f1(b) || b.size - a.size }),
};
let current = null;
let foldedWords = null;

// Those whose name holds the query, then those with a listed word that begins with it.
function matches(query) {
  const items = [...data.items].sort(ORDERS[order.value]);
  if (!query) return items.map((item) => ({ item }));
  foldedWords ??= data.words.map(folded);
  const hits = items.map((item) => {
    if (item.searched.includes(query)) return { item, rank: folded(item.name) === query ? 0 : 1 };
    const terms = item.topics.flatMap((topic) => data.topics[topic][data.weighting][0]);
    const place = terms.findIndex((term) => foldedWords[term].startsWith(query));
    return place >= 0 && { item, rank: 2 + place, word: data.words[terms[place]] };
  });
  return hits.filter(Boolean).sort((a, b) => a.rank - b.rank);
}

function row({ item, word }) {
  const hint = word ? ["has the word ", named(word)] : !isLabel(item) && named(leadingWords(item, 4));
  const attributes = { value: item.number, tabindex: -1, click: () => open(item) };
  if (item === current) attributes["aria-current"] = "page";
  return make("button.row", attributes, clipped(item.name), sizeOf(item), hint && make("small.clip", hint));
}

function showList() {
  const query = folded(search.value.trim());
  const hits = matches(query);
  found.textContent = query ? `${hits.length ? whole(hits.length) : "Nothing"} found` : several(nLabels, noun);
  list.replaceChildren(inPortions(make("div"), hits, 200, row));
  list.scrollTop = 0;
  // One stop for the Tab key; the arrows move within the list.
  list.querySelector(".row")?.setAttribute("tabindex", 0);
}

function show(item) {
  current = item;
  view.replaceChildren(...(item ? detail(item) : overview()).filter(Boolean));
  document.title = item ? `${item.name} · Model report` : "Model report";
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  (item ? list.querySelector(`[value="${item.number}"]`) : home)?.setAttribute("aria-current", "page");
  window.scrollTo(0, 0);
}

function open(item) {
  const fromView = view.contains(document.activeElement);
  show(item);
  if (fromView) view.querySelector("h1").focus({ preventScroll: true });
  // A notebook's frame has no address of its own.
  if (location.protocol !== "about:") location.hash = item ? `${noun}-${item.number}` : "";
}

const addressed = () => data.items[location.hash.match(/-(\d+)$/)?.[1]] ?? null;

function onKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [search, ...list.querySelectorAll("button")];
  const place = stops.indexOf(event.target);
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && place !== 0) search.select();
  else if (event.key === "Enter" && place === 0) stops[1]?.click();
  else if (step && place >= 0) stops[place + step]?.focus();
  else return;
  if (event.key === "/") search.focus();
  event.preventDefault();
}

data.items.forEach((item, number) => Object.assign(item, { number, searched: folded(`${item.name}\n${item.key ?? ""}`) }));
search.placeholder = search.ariaLabel = `Search ${noun}s and words`;
order.append(...Object.keys(ORDERS).map((name) => make("option", name)));
search.addEventListener("input", showList);
order.addEventListener("change", showList);
home.addEventListener("click", () => open(null));
document.addEventListener("keydown", onKey);
window.addEventListener("hashchange", () => addressed() !== current && show(addressed()));
showList();
show(addressed());
