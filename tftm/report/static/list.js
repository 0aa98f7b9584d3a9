// The list of labels at the side, with its search box and its orders.

const [search, order, list] = ["search", "order", "list"].map((id) => document.getElementById(id));

// The figure that says how common an item is. It is the chart's, unless the report has no counts.
const SIZE = allTexts
  ? {
      name: hasGroups ? "All texts" : "Texts",
      of: (item) => (item.background ? 0 : countIn(allTexts, item.number).best),
      text: (item) => (item.background ? "–" : countText(countIn(allTexts, item.number))),
    }
  : { name: "Training texts", of: (item) => item.size, text: (item) => whole(item.size) };
const SCORE = { name: "F1", text: (item) => (f1Of(item) === null ? "–" : percent(f1Of(item))) };

const commonestFirst = (a, b) => SIZE.of(b) - SIZE.of(a) || (SIZE.of(a) ? a.number - b.number : b.size - a.size);
// A score from a few texts says little, so those labels follow the rest.
const weakestFirst = (a, b) => isRough(a) - isRough(b) || (f1Of(a) ?? 2) - (f1Of(b) ?? 2) || commonestFirst(a, b);
const ORDERS = {
  commonest: { name: "Commonest first", compare: commonestFirst, figure: SIZE },
  name: { name: "By name", compare: (a, b) => byName(a.name, b.name), figure: SIZE },
  weakest: { name: "Weakest first", compare: weakestFirst, figure: SCORE },
};

function rowHint(item, words) {
  if (words?.length) return [words.length > 1 ? "has the words " : "has the word ", withCommas(words.map((word) => named(word)))];
  if (state.order === "weakest" && isLabel(item)) return `${isRough(item) ? "only " : ""}${several(figuresOf(item).support, "text")}`;
  const hint = wordHint(item, 4);
  return hint && named(hint);
}

function listRow({ item, words }) {
  const hint = rowHint(item, words);
  const attributes = { value: viewOf(item), tabindex: -1, click: () => open(item) };
  if (item === currentItem()) attributes["aria-current"] = "page";
  return make("button.row", attributes,
    make("span", named(item.name)), make("span.amount", ORDERS[state.order].figure.text(item)), hint && make("small.clip", hint));
}

function showList() {
  const chosen = ORDERS[state.order];
  chosen.items ??= [...data.items].sort(chosen.compare);
  const query = state.search.trim();
  const hits = query ? find(query, chosen.items) : chosen.items.map((item) => ({ item }));
  const outcome = hits.length ? `${whole(hits.length)} ${hits[0].missed ? "found in part" : "found"}` : "Nothing found";
  document.getElementById("found").textContent = query ? outcome : several(nLabels, noun);
  document.getElementById("list-columns").replaceChildren(make("span", Noun), make("span", chosen.figure.name));
  list.replaceChildren(inPortions("list", make("div"), hits, 200, listRow));
  // One stop for the Tab key; the arrows move within the list.
  list.querySelector(".row")?.setAttribute("tabindex", 0);
}

function onListChoice() {
  Object.assign(state, { search: search.value, order: order.value });
  delete position.unfolded.list;
  showList();
  list.scrollTop = 0;
  remember();
}

function onListKey(event) {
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

search.placeholder = search.ariaLabel = `Search ${noun}s and words`;
order.append(...ALLOWED.order.map((value) => make("option", { value }, ORDERS[value].name)));
search.addEventListener("input", onListChoice);
order.addEventListener("change", onListChoice);
document.addEventListener("keydown", onListKey);
