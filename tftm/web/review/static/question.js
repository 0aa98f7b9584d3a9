// Shows the current text, the words that support each label, and the labels that are ticked for it.

import { labels, nameOf } from "./labels.js";
import { status } from "./server.js";

const DIGITS = 9;
const element = (id) => document.getElementById(id);

export let question = null;
export let isTouched = false;
let ticked = new Set();
let choices = []; // The keys of the offered labels. They keep their places, and so their digits, while the text is on show.

export const tickedKeys = () => choices.filter((key) => ticked.has(key));
const candidateOf = (key) => question.candidates.find((candidate) => candidate.key === key);

export function showQuestion(next) {
  question = next;
  isTouched = false;
  element("question").hidden = !question;
  if (!question) return;
  ticked = new Set(question.ticked);
  // Where every label can have a digit, it has the same one for every text.
  const first = labels.size <= DIGITS ? labels.keys() : question.candidates.map(({ key }) => key);
  choices = [...new Set([...first, ...ticked])];
  fillChoices();
  element("about").replaceChildren(...remarks().map((remark) => make("span", remark)));
  element("cells").replaceChildren(
    ...question.cells.map(([column, value]) => make("div", make("dt", named(column)), make("dd", named(value)))));
  element("reading").scrollTop = 0;
  render();
}

// Adds suggestions that were not ready when the text appeared.
// No label changes its digit, as the user may be about to press it.
export function addSuggestions({ candidates, ticked: suggested }) {
  question.candidates = candidates;
  if (!ticked.size) ticked = new Set(suggested);
  choices = [...new Set([...choices, ...ticked])];
  render();
}

// Ticks the label that a ticked one was merged into.
export function carryTick(merged, into) {
  if (ticked.has(merged)) toggle(into, true);
}

// Updates the offered labels after some were added, renamed or merged.
export function refreshChoices() {
  if (!question) return;
  choices = choices.filter((key) => labels.has(key));
  fillChoices();
  render();
}

export function toggle(key, on = !ticked.has(key)) {
  if (!question) return;
  if (!choices.includes(key)) choices.push(key);
  if (on) ticked.add(key);
  else ticked.delete(key);
  isTouched = true;
  render();
}

export function togglePlace(place) {
  if (place < choices.length) toggle(choices[place]);
}

// Typing a suggested label's name must not untick it. Only a label with no digit is unticked so.
export const isUntickedByTyping = (key) => ticked.has(key) && choices.indexOf(key) >= DIGITS;

export function untickAll() {
  isTouched = true;
  for (const key of tickedKeys()) toggle(key, false);
}

// Digits that the model leaves free go to the commonest labels.
function fillChoices() {
  for (const key of [...status.uses.map(([used]) => used), ...labels.keys()]) {
    if (choices.length >= DIGITS) break;
    if (!choices.includes(key)) choices.push(key);
  }
}

function remarks() {
  const current = question.labels && (question.labels.map(nameOf).join(", ") || "none applies");
  return [
    current && ["Now labelled: ", named(current)],
    question.at_random && "Drawn at random, to measure accuracy",
    question.copies > 1 && `In ${whole(question.copies)} rows`,
  ].filter(Boolean);
}

function render() {
  const focused = [...element("choices").children].indexOf(document.activeElement);
  element("choices").replaceChildren(...choices.map(choice));
  element("choices").children[focused]?.focus();
  highlight(tickedKeys());
}

function choice(key, place) {
  const probability = candidateOf(key)?.probability ?? null;
  const attributes = {
    "aria-pressed": ticked.has(key),
    click: () => toggle(key),
    pointerenter: (event) => event.pointerType === "mouse" && highlight([key]),
    pointerleave: () => highlight(tickedKeys()),
  };
  return make("button.choice", attributes,
    make("kbd", place < DIGITS && `${place + 1}`),
    make("span", { "aria-hidden": true }, ticked.has(key) && "✓"),
    clipped(nameOf(key)),
    make("span.amount", probability !== null && percent(probability)));
}

function highlight(keys) {
  const characters = Array.from(question.content); // Spans count code points.
  const spans = keys.flatMap((key) => candidateOf(key)?.spans ?? []).sort((a, b) => a[0] - b[0]);
  const pieces = [];
  let done = 0;
  for (const [start, stop] of spans) {
    if (stop <= done) continue;
    const from = Math.max(start, done);
    pieces.push(characters.slice(done, from).join(""), make("mark", characters.slice(from, stop).join("")));
    done = stop;
  }
  element("text").replaceChildren(...pieces, characters.slice(done).join(""));
}
