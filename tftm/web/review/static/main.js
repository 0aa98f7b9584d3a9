// Starts the page, and connects its keys, its buttons and its side bar.

import { action, dialog, openDialog } from "./dialog.js";
import { editLabels } from "./editor.js";
import { connectFinder, finder } from "./finder.js";
import { answer, catchUp, enqueue, isWaiting, openQueue, QUEUES, remember, tickLabel, undo, view, warn } from "./flow.js";
import { handOver } from "./handover.js";
import { labels, nameOf, refreshLabels } from "./labels.js";
import { renderProgress } from "./progress.js";
import { question, refreshChoices, tickedKeys, toggle, togglePlace, untickAll } from "./question.js";
import { isReachable, onStatus, status } from "./server.js";
import { nameThemes } from "./themes.js";

const TICK_MILLISECONDS = 100;
const TICKS_BETWEEN_POLLS = 8;
const LISTED_QUEUES = ["useful", "unfitting", "mistakes", "skipped"];
const element = (id) => document.getElementById(id);
const search = element("search");

// A key that was pressed for one text must not answer the next, as a double press would.
function forThisText(job) {
  return () => {
    const seen = question;
    enqueue(() => seen && question === seen && job());
  };
}

const accept = forThisText(() =>
  tickedKeys().length ? answer(tickedKeys()) : warn("No label is ticked. Press 0 if none applies, or → to skip."));
const noneApplies = forThisText(() => answer([]));
const skip = forThisText(() => answer(null));

async function goTo(queue, words = "") {
  await openQueue(queue, words);
  search.value = words;
  renderSide();
}

function stepQueue(step) {
  const place = LISTED_QUEUES.indexOf(view.queue) + step;
  return goTo(LISTED_QUEUES.at(place % LISTED_QUEUES.length));
}

const TOOLS = [
  { key: "*", name: "Edit labels", run: () => editLabels(remember) },
  { key: "#", name: "Discover themes", run: () => nameThemes(remember) },
  { key: "=", name: "Hand over", run: handOver },
  { key: "?", name: "Keys", run: showKeys },
];
const KEYS = [
  { key: "Enter", name: "Save the ticked labels", run: accept },
  { key: "0", name: "None applies", run: noneApplies },
  { key: "-", name: "Untick all", run: forThisText(untickAll) },
  { key: "ArrowRight", shown: "→", name: "Skip", run: skip },
  { key: "ArrowLeft", shown: "←", name: "Undo", run: () => enqueue(undo) },
  { key: ".", name: "Next queue", run: () => enqueue(() => stepQueue(1)) },
  { key: ",", name: "Previous queue", run: () => enqueue(() => stepQueue(-1)) },
  { key: "/", name: "Search the texts", run: () => search.select() },
  ...TOOLS,
];

function showKeys() {
  const typed = [
    { key: "1–9", name: "Tick or untick a label" },
    { key: "a–z", name: "Find or add a label. Begin with a space for a code such as 84.2" },
  ];
  const line = ({ key, shown, name }) => make("div", make("dt", make("kbd", shown ?? key)), make("dd", name));
  openDialog("Keys", make("dl", [...typed, ...KEYS].map(line)));
}

function onKey(event) {
  const { key, target } = event;
  const hasModifier = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const isTyping = target === search || (target === finder && finder.value);
  const pressesButton = target.matches("button") && (key === "Enter" || key === " ");
  if (dialog.open || hasModifier || isTyping || pressesButton || event.isComposing) return;
  const run = /^[1-9]$/.test(key) ? forThisText(() => togglePlace(key - 1)) : KEYS.find((shortcut) => shortcut.key === key)?.run;
  if (run) {
    event.preventDefault();
    if (!event.repeat) run();
  } else if (key.length === 1) {
    finder.focus();
  }
}

function onSearchKey(event) {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  event.stopPropagation();
  const words = search.value.trim();
  if (event.key === "Enter") enqueue(() => goTo(words ? "search" : "useful", words));
  search.blur();
}

// Rebuilds a list only when its entries have changed, so that polling does not take the focus from a button.
function fill(id, entries, render) {
  const contents = JSON.stringify(entries);
  if (element(id).shownContents === contents) return;
  element(id).shownContents = contents;
  element(id).replaceChildren(...entries.map(render));
}

function renderSide() {
  const queues = LISTED_QUEUES.map((queue) => [queue, queue === view.queue, queue === "skipped" && status.skipped]);
  fill("queues", queues, ([queue, isCurrent, count]) =>
    make("button.row", { click: () => enqueue(() => goTo(queue)), ...(isCurrent && { "aria-current": true }) },
      make("span", QUEUES[queue].title), count && make("span.amount", whole(count))));
  fill("list", status.uses.map(([key, count]) => [key, nameOf(key), count]), ([key, name, count]) =>
    make("button.row", { click: () => toggle(key) }, clipped(name), make("span.amount", whole(count))));
  element("tally").replaceChildren(`${whole(status.labelled)} of ${several(status.texts, "text")} labelled · `, named(status.file));
}

async function poll(tick = 0) {
  const isDue = isWaiting() || tick % TICKS_BETWEEN_POLLS === 0;
  if (isDue && isReachable && !document.hidden) await catchUp().catch((error) => warn(error.message));
  setTimeout(poll, TICK_MILLISECONDS, tick + 1);
}

onStatus(async () => {
  if (await refreshLabels()) refreshChoices();
  renderSide();
  renderProgress();
});
connectFinder((choice) => enqueue(() => tickLabel(choice)));
document.addEventListener("keydown", onKey);
search.addEventListener("keydown", onSearchKey);
// After a click, Enter must still save, and not press that button again.
document.addEventListener("click", (event) => {
  if (event.detail && !dialog.open && document.activeElement.matches("button")) document.activeElement.blur();
});
dialog.addEventListener("close", () => dialog.open || document.activeElement.blur());
element("actions").append(
  action("Save", "↵", accept, ".main"), action("None applies", "0", noneApplies),
  action("Skip", "→", skip), action("Undo", "←", () => enqueue(undo)));
element("tools").append(...TOOLS.map(({ key, name, run }) => make("button.row", { click: run }, make("span", name), make("kbd", key))));

enqueue(async () => {
  await openQueue("useful");
  if (!labels.size) nameThemes(remember);
  poll();
});
