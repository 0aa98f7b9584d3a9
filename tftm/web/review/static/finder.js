// The box in which a label is found by typing, or added.

import { findLabels, labelCalled } from "./labels.js";
import { isUntickedByTyping } from "./question.js";

const MAX_MATCHES = 8;
export const finder = document.getElementById("finder");
const list = document.getElementById("matches");
let matches = [];
let selected = 0;
let onChoice = null;

// `chosen` is given {key} for a label, or {name} for a new one.
export function connectFinder(chosen) {
  onChoice = chosen;
  finder.addEventListener("input", search);
  finder.addEventListener("keydown", (event) => {
    if (!finder.value || event.isComposing) return;
    if (event.key === "Enter") choose(selected);
    else if (event.key === "ArrowDown") move(1);
    else if (event.key === "ArrowUp") move(-1);
    else if (event.key === "Escape") clearFinder();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
}

export function clearFinder() {
  finder.value = "";
  search();
}

function search() {
  const query = finder.value.trim();
  matches = query ? findLabels(query, MAX_MATCHES) : [];
  if (query && !labelCalled(query)) matches.push({ name: query });
  // A slip of the finger must not make a label, so a new one takes a second Enter.
  selected = matches[0]?.label ? 0 : -1;
  render();
}

function move(step) {
  selected = (selected + step + matches.length) % matches.length;
  render();
}

function choose(place) {
  const match = matches[place];
  if (!match) return matches.length ? move(1) : clearFinder();
  clearFinder();
  onChoice(match.label ? { key: match.label.key } : match);
}

function render() {
  list.hidden = !matches.length;
  finder.setAttribute("aria-expanded", !list.hidden);
  finder.setAttribute("aria-activedescendant", matches[selected] ? `match-${selected}` : "");
  list.replaceChildren(...matches.map((match, place) => {
    const attributes = { id: `match-${place}`, role: "option", "aria-selected": place === selected, click: () => choose(place) };
    const name = match.label ? clipped(match.label.name) : make("span", "New label: ", named(match.name));
    const hint = hintFor(match);
    return make("div.row", attributes, name, hint && make("small.clip", named(hint)));
  }));
}

function hintFor({ label, via }) {
  if (label) return isUntickedByTyping(label.key) ? "Enter unticks it." : via;
  if (matches.length > 1) return selected === matches.length - 1 ? "Enter adds it." : "↑ and Enter add it.";
  return selected < 0 ? "No label matches. Enter twice adds it." : "Enter adds it.";
}
