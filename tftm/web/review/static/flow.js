// Takes the user through a queue of texts. The page moves on only when the server has saved the answer.

import { clearFinder, finder } from "./finder.js";
import { nameOf } from "./labels.js";
import { addSuggestions, isTouched, question, showQuestion, tickedKeys, toggle, isUntickedByTyping } from "./question.js";
import { call, isRunning, Refusal, status } from "./server.js";

export const QUEUES = {
  useful: { title: "Most useful next", empty: "Every text is labelled or skipped." },
  unfitting: { title: "Fit no label", empty: "There are none, or there is no model yet." },
  mistakes: { title: "Likely mistakes", empty: "The model doubts no label that you have not checked." },
  skipped: { title: "Skipped", empty: "No more skipped texts." },
  search: { title: "Search results", empty: "No more texts hold these words." },
};
const BAD_REQUEST = 400;
const element = (id) => document.getElementById(id);

export let view = { queue: "useful", search: "", since: 0 };
const history = []; // This tab's events, so that it does not undo another's.
let undone = []; // Texts whose answers were undone. They are shown again, ticked as they were.
let isPending = false;
let turn = Promise.resolve();

// Runs jobs one after another, so that no key is lost while a request is under way.
export function enqueue(job) {
  turn = turn.then(job).catch((error) => {
    if (!(error instanceof Refusal)) return reportError(error);
    if (!error.question) return warn(error.message);
    const mine = tickedKeys().map(nameOf).join(", ") || "none applies";
    showQuestion(error.question);
    warn(`${error.message} Its labels are ticked; yours were: ${mine}. Keep or change them, and save.`);
  });
}

export function warn(message) {
  element("problem").hidden = !message;
  element("problem").textContent = message ?? "";
}

// Keeps the event for undoing, and shows what was done.
export function remember(event, what) {
  if (event) history.push(event);
  element("last").replaceChildren(make("span.clip", named(what)));
}

export async function openQueue(queue, search = "") {
  const opened = { queue, search, since: status?.last_event ?? 0 };
  const reply = await call("next", opened);
  [view, undone] = [opened, []];
  show(reply);
}

// `keys` is [] where none applies, and null for a skip.
export async function answer(keys) {
  const { text, content, at_random, revision } = question;
  const reply = await call("answer", { ...view, text, at_random, revision, labels: keys });
  const verdict = keys ? `Saved: ${keys.map(nameOf).join(", ") || "none applies"}` : "Skipped";
  remember(reply.event, `${verdict} — “${content.slice(0, 200)}”`);
  undone = undone.filter((other) => other.text !== text);
  show({ ...reply, question: undone.at(-1) ?? reply.question });
}

export async function undo() {
  const event = history.pop() ?? null;
  const reply = await call("undo", { event }).catch((error) => {
    if (event && error.code !== BAD_REQUEST) history.push(event);
    throw error;
  });
  warn(null);
  remember(null, reply.question ? "Undone. Answer this text again." : "Undid the last change to the labels.");
  if (!reply.question) return;
  undone.push(reply.question);
  element("empty").hidden = true;
  showQuestion(reply.question);
}

export async function tickLabel({ key, name }) {
  if (key) return toggle(key, !isUntickedByTyping(key));
  const added = await call("labels/add", { name });
  remember(added.event, `Added the label ${name}`);
  toggle(added.key, true);
}

const lacksSuggestions = () => question && !question.candidates.length && !isTouched && status.fits > 0;
export const isWaiting = () => (question ? lacksSuggestions() && isRunning("advise") : isPending);

// Fetches what was not ready before: a queue's texts, or suggestions for the text on show.
export async function catchUp() {
  const asked = question;
  if (!asked && isPending) {
    const before = view;
    const reply = await call("next", view);
    if (view === before && !question) show(reply);
  } else if (lacksSuggestions()) {
    const { question: advised } = await call("question", { text: asked.text, at_random: asked.at_random });
    const isSame = question === asked && !isTouched && !finder.value && advised.revision === asked.revision;
    if (isSame && advised.candidates.length) addSuggestions(advised);
  } else {
    await call("status");
  }
}

function show(reply) {
  const { title, empty } = QUEUES[view.queue];
  const problem = status.problems[view.queue];
  isPending = reply.pending;
  warn(null);
  clearFinder();
  showQuestion(reply.question);
  element("queue-title").textContent = reply.left ? `${title}: ${whole(reply.left)} left` : title;
  element("empty").hidden = Boolean(reply.question);
  element("empty").textContent = isPending ? "The model is looking…" : problem ? `No texts: ${problem}` : empty;
}
