"""How soon `tftm review` shows the next text, in Chromium, on a made-up sheet of 50,000 rows.

The time runs from the key press to the first frame after the next text is in the page. It includes
saving the answer, so --folder should be on the disk of interest. Run nothing beside it.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from absl import app, flags
from playwright.sync_api import Page, sync_playwright

from experiments.generated import write_corpus

FLAGS = flags.FLAGS
WORDS_A_TEXT, N_LABELS, N_TERMS = 30, 50, 20_000
PAUSE_MILLISECONDS = 150  # between answers: far quicker than anyone reads
TIME_ONE_ANSWER = """() => new Promise((resolve) => {
  const text = document.getElementById("text");
  const refitting = document.getElementById("model-state").textContent.startsWith("Learning");
  const key = document.querySelector(".choice[aria-pressed=true]") ? "Enter" : "0";
  const [before, began] = [text.textContent, performance.now()];
  const observer = new MutationObserver(() => {
    if (text.textContent === before) return;
    observer.disconnect();
    requestAnimationFrame(() => resolve([performance.now() - began, refitting]));
  });
  observer.observe(text, { childList: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def write_sheet(path: Path) -> None:
    write_corpus(path, FLAGS.rows, WORDS_A_TEXT, N_LABELS, N_TERMS)
    records = [json.loads(line) for line in path.read_text().splitlines()]
    for record in records[FLAGS.labelled :]:
        record["labels"] = None
    path.write_text("\n".join(map(json.dumps, records)))


def time_answers(page: Page) -> dict[bool, list[float]]:
    """Milliseconds, by whether a refit was under way."""
    times: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(FLAGS.answers):
        milliseconds, refitting = page.evaluate(TIME_ONE_ANSWER)
        times[refitting].append(milliseconds)
        page.wait_for_timeout(PAUSE_MILLISECONDS)
    return times


def measure(sheet: Path) -> None:
    command = [sys.executable, "-m", "tftm", "review", str(sheet)]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as driver:
                page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                assert server.stdout
                page.goto(server.stdout.readline().strip())
                page.locator("#question").wait_for()
                print(f"First text after {time.perf_counter() - began:.1f} s")
                page.get_by_text("The model is ready").wait_for(timeout=0)
                print(f"First model after {time.perf_counter() - began:.1f} s")
                times = time_answers(page)
        finally:
            server.terminate()
    for refitting, own in times.items():
        if own:
            median, high, worst = np.percentile(own, [50, 95, 100])
            print(
                f"{'During' if refitting else 'Without'} a refit: {len(own)} answers, median "
                f"{median:.0f} ms, 95th percentile {high:.0f} ms, slowest {worst:.0f} ms"
            )
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main(_: list[str]) -> None:
    with tempfile.TemporaryDirectory(dir=FLAGS.folder) as folder:
        write_sheet(sheet := Path(folder, "sheet.jsonl"))
        measure(sheet)


if __name__ == "__main__":
    flags.DEFINE_integer("rows", 50_000, "Rows in the sheet.")
    flags.DEFINE_integer("labelled", 1000, "Rows that are labelled at the start.")
    flags.DEFINE_integer("answers", 150, "Answers to time.")
    flags.DEFINE_string("folder", None, "Where the sheet and the answers go.")
    app.run(main)
