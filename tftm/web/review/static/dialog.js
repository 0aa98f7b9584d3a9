// The page has one dialog element. This module opens it, and makes the controls used in it.

import { Refusal } from "./server.js";

export const dialog = document.getElementById("dialog");
const message = make("p.note.caution", { role: "alert" });

// Makes a button that shows its shortcut key.
export const action = (name, key, click, kind = "") => make(`button.action${kind}`, { click }, name, key && make("kbd", key));

export function openDialog(title, ...content) {
  message.textContent = "";
  const heading = make("header", make("h2", title), action("Close", "Esc", () => dialog.close()));
  dialog.replaceChildren(heading, message, make("div", content));
  dialog.setAttribute("aria-label", title);
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("input")?.focus();
}

// Runs `job`, and shows in the dialog why the server refused it.
export async function tryInDialog(job) {
  try {
    message.textContent = "";
    await job();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    message.textContent = error.message;
    message.scrollIntoView({ block: "nearest" });
  }
}

export function textBox(attributes, onEnter) {
  const keydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || event.repeat) return;
    event.preventDefault();
    tryInDialog(onEnter);
  };
  return make("input", { dir: "auto", autocomplete: "off", keydown, ...attributes });
}

export const pause = () => new Promise((resolve) => setTimeout(resolve, 300));
