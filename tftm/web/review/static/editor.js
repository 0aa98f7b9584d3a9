// The dialog in which a label is added, renamed, given keywords or merged.

import { action, dialog, openDialog, textBox, tryInDialog } from "./dialog.js";
import { findLabels, labelCalled } from "./labels.js";
import { carryTick } from "./question.js";
import { call, Refusal } from "./server.js";

// `done` is given the event's number, and a sentence that says what was done.
export function editLabels(done) {
  const offered = make("datalist", { id: "label-names" });
  const offer = (event) =>
    offered.replaceChildren(...findLabels(event.target.value, 30).map(({ label }) => make("option", { value: label.name })));
  const picking = { list: "label-names", input: offer, focus: offer };
  const which = textBox({ id: "edit-label", change: load, ...picking }, () => (load(), name.focus(), name.select()));
  const name = textBox({ id: "edit-name", maxlength: 500 }, save);
  const keywords = textBox({ id: "edit-keywords" }, save);
  const target = textBox({ id: "edit-merge", ...picking }, save);
  let label = null;

  // Completes the name typed in `box`, and returns that label, if there is one.
  function complete(box) {
    const found = box.value.trim() ? labelCalled(box.value) ?? findLabels(box.value, 1)[0]?.label : null;
    if (found) box.value = found.name;
    return found;
  }

  function load() {
    label = complete(which);
    name.value = label?.name ?? which.value;
    keywords.value = label?.keywords.join("; ") ?? "";
  }

  async function save() {
    const wording = { name: name.value, keywords: keywords.value.split(";") };
    if (target.value.trim()) {
      const into = complete(target);
      if (!label || !into) throw new Refusal("To merge, choose two labels that exist");
      const { event } = await call("labels/merge", { key: label.key, into: into.key });
      carryTick(label.key, into.key);
      done(event, `Merged ${label.name} into ${into.name}`);
    } else if (label) {
      done((await call("labels/edit", { key: label.key, ...wording })).event, `Saved the label ${name.value}`);
    } else {
      done((await call("labels/add", wording)).event, `Added the label ${name.value}`);
    }
    dialog.close();
  }

  openDialog("Edit labels",
    make("label", "Label to change. Leave this empty to add one.", which),
    make("label", "Name", name),
    make("label", "Keywords, with semicolons between them", keywords),
    make("label", "Or merge it into", target),
    offered,
    action("Save", "↵", () => tryInDialog(save), ".main"));
}
