// What the reader has chosen, kept so that Back, reload and a copied address return to it.
//
// Choices are in the address: #label-3?search=nurses&group=2. Scroll positions and unfolded
// lists are in the history entry. A notebook's frame has neither, so there they are only in memory.

const DEFAULTS = { search: "", order: "commonest", weighting: data.weighting, group: "0", measure: "share", sort: "" };
const ALLOWED = {
  order: ["commonest", "name", ...(data.quality ? ["weakest"] : [])],
  weighting: Object.keys(data.lists),
  group: Object.keys(data.groups),
  measure: ["share", "count"],
};
const hasAddress = location.protocol !== "about:";

let state = { ...DEFAULTS, view: "" };
let position = { page: 0, list: 0, unfolded: {} };
// What is being drawn for: "screen", "paper" or "picture".
let medium = "screen";

function readAddress() {
  const [view, query] = location.hash.slice(1).split("?");
  state = { ...DEFAULTS, view };
  for (const [key, value] of new URLSearchParams(query)) {
    if (Object.hasOwn(DEFAULTS, key) && (ALLOWED[key]?.includes(value) ?? true)) state[key] = value;
  }
  position = history.state ?? { page: 0, list: 0, unfolded: {} };
}

function address() {
  const chosen = Object.keys(DEFAULTS).filter((key) => state[key] !== DEFAULTS[key]);
  const query = new URLSearchParams(chosen.map((key) => [key, state[key]]));
  return `#${state.view}${chosen.length ? `?${query}` : ""}`;
}

function notePosition() {
  position.page = window.scrollY;
  position.list = document.getElementById("list").scrollTop;
}

function writeHistory(method) {
  if (!hasAddress) return;
  try {
    history[method](position, "", address());
  } catch {
    // Some browsers refuse in a sandbox, or when asked too often. The page works without.
  }
}

function remember() {
  if (medium !== "screen") return;
  notePosition();
  writeHistory("replaceState");
}

// A new view is a new entry in the history.
function enter(view) {
  remember();
  const isNew = view !== state.view;
  state = { ...state, view, sort: "" };
  position = { page: 0, list: position.list, unfolded: { list: position.unfolded.list } };
  writeHistory(isNew ? "pushState" : "replaceState");
}

const viewOf = (item) => `${noun}-${item.number}`;
const currentItem = () => data.items[state.view.match(/-(\d+)$/)?.[1]];
