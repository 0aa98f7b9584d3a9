// The dialog that offers discovered themes, each of which becomes a label when it is named.

import { action, dialog, openDialog, pause, textBox, tryInDialog } from "./dialog.js";
import { call, isRunning, status } from "./server.js";

// `done` is given the event's number, and a sentence that says what was done.
export function nameThemes(done, anew = false) {
  const holder = make("div", note("Looking for themes…"));
  openDialog("Name the themes",
    note("These recur in the unlabelled texts. Type a name and press Enter to make a label, or press Enter alone to pass. Themes given the same name become one label."),
    holder);
  tryInDialog(async () => {
    let { themes } = await call("themes", { anew });
    while (isRunning("themes") && holder.isConnected && dialog.open) {
      await pause();
      ({ themes } = await call("themes"));
    }
    const none = note(`No themes were found${status.problems.themes ? `: ${status.problems.themes}` : ""}. Close this, and type labels of your own.`);
    holder.replaceChildren(
      ...(themes.length ? themes.map((theme) => offer(theme, done)) : [none]),
      action("Look again", null, () => nameThemes(done, true)));
    holder.querySelector("input")?.focus();
  });
}

function offer(theme, done) {
  const words = theme.words.join(", ");
  const box = textBox({ placeholder: "Name", "aria-label": `Name for ${words}`, maxlength: 500 }, async () => {
    const name = box.value.trim();
    const following = figure.nextElementSibling.querySelector("input");
    // Focus moves first, or a quick typist's next name would begin in this box.
    following?.focus();
    following?.parentElement.scrollIntoView({ block: "center" });
    if (name) done((await call("labels/add", { name, keywords: theme.keywords })).event, `Added the label ${name}`);
    if (!following) dialog.close();
  });
  const figure = make("figure",
    make("b", named(words)), make("small", ` · ${percent(theme.share)}`),
    theme.examples.map((example) => make("blockquote", { dir: "auto" }, example)),
    box);
  return figure;
}
