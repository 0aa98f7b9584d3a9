// The dialog that has the spreadsheet, the model and the report written, and says where they are.

import { dialog, openDialog, pause, tryInDialog } from "./dialog.js";
import { call, isRunning, status } from "./server.js";

const forShell = (name) => (/^[\w.][\w.-]*$/.test(name) ? name : `'./${name.replaceAll("'", "'\\''")}'`);

export function handOver() {
  const holder = make("div", { id: "handover", role: "status" }, note("Writing…"));
  openDialog("Hand over", holder);
  tryInDialog(async () => {
    const isEarlier = isRunning("handover");
    if (!isEarlier) await call("handover").finally(() => holder.replaceChildren());
    holder.replaceChildren(files(isEarlier));
    while (isRunning("handover") && holder.isConnected && dialog.open) {
      await pause();
      await call("status");
    }
    holder.replaceChildren(files(isEarlier));
  });
}

function files(isEarlier) {
  const { folder, sheet, model, report } = status.handover;
  const [isBusy, problem] = [isRunning("handover"), status.problems.handover];
  const entry = (what, name) => make("div", make("dt", what), make("dd", named(name)));
  const trained = (name) => (isBusy ? "Being written…" : problem ? "Not written" : name);
  return make("div",
    note("In ", named(folder), isEarlier && ". This hand-over began earlier, and lacks any answers given since."),
    make("dl", entry("Labelled spreadsheet", sheet), entry("Model", trained(model)), entry("Report", trained(report))),
    !isBusy && problem && make("p.note.caution", problem),
    !isBusy && !problem && [footnote("The report has the counts. For a table of them:"), make("pre", `tftm summarize ${forShell(model)} ${forShell(sheet)}`)]);
}
