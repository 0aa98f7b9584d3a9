// Moving between views, and drawing the current one for the screen or for paper.

const view = document.getElementById("view");
// No key may be an element's id, or the browser would scroll to it.
const VIEWS = [
  { key: "", name: "Overview", parts: overview },
  hasGroups && { key: "by-group", name: `By ${data.by}`, parts: groupsView },
  hasTrends && { key: "over-time", name: "Over time", parts: trendsView },
  data.quality && { key: "precision-and-recall", name: "Precision and recall", parts: accuracyView },
  data.sought_mistakes && { key: "likely-mistakes", name: "Likely mistakes", parts: mistakesView },
].filter(Boolean);

function showView() {
  const item = currentItem();
  const { key, name, parts } = item
    ? { key: viewOf(item), name: item.name, parts: () => detail(item) }
    : (VIEWS.find(({ key }) => key === state.view) ?? VIEWS[0]);
  view.replaceChildren(...parts().filter(Boolean));
  fitAll(view); // now, so that the page has its full height to scroll in
  document.title = [key && name, data.data_name, "Model report"].filter(Boolean).join(" · ");
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  document.querySelector(`nav .row[value="${key}"]`)?.setAttribute("aria-current", "page");
  window.scrollTo(0, position.page);
}

function go(key) {
  const fromView = view.contains(document.activeElement);
  enter(key);
  showView();
  if (fromView) view.querySelector("h1").focus({ preventScroll: true });
}

const open = (item) => go(viewOf(item));

// A choice within the view. The reader stays where they are.
function choose(choices) {
  const focused = document.activeElement.id;
  const sideways = view.querySelector(".scroller")?.scrollLeft;
  Object.assign(state, choices);
  remember();
  showView();
  view.querySelector(".scroller")?.scrollTo(sideways, 0);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

function restore() {
  readAddress();
  search.value = state.search;
  order.value = state.order;
  showList();
  list.scrollTop = position.list;
  showView();
}

function setMedium(name) {
  remember();
  medium = name;
  document.body.classList.toggle("for-paper", name === "paper");
  showView();
  list.scrollTop = position.list;
}

let scrollTimer;
function onScroll() {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(remember, 100);
}

document.getElementById("views").append(...VIEWS.map(({ key, name }) => make("button.row", { value: key, click: () => go(key) }, named(name))));
if (hasAddress) history.scrollRestoration = "manual";
document.addEventListener("scroll", onScroll, { capture: true, passive: true });
window.addEventListener("beforeunload", remember);
window.addEventListener("popstate", restore);
window.addEventListener("beforeprint", () => setMedium("paper"));
window.addEventListener("afterprint", () => setMedium("screen"));
restore();
