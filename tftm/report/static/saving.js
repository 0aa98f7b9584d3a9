// Taking figures out of the page: to the clipboard, as CSV, and as a picture.
// A table here is a list of rows, the first of them headings. A cell is text, a number or null.

// The rule of `spreadsheet_safe` in io/writers/safe_text.py. A test checks that they agree.
const CONTROLS = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r])/;
const NUMBER = /^\s*[+-]?(\d[\d.,]*([eE][+-]?\d+)?%?|\.\d+)?\s*$/;
const PICTURE_SCALE = 2; // sharp on a projector

const spelledOut = (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`;

function cellText(cell) {
  const text = String(cell ?? "").replace(CONTROLS, spelledOut);
  return FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
}

function delimited(rows, separator) {
  const quoted = (text) => (/["\r\n\t]/.test(text) || text.includes(separator) ? `"${text.replaceAll('"', '""')}"` : text);
  return rows.map((row) => `${row.map(quoted).join(separator)}\r\n`).join("");
}

let toastTimer;
function tell(message) {
  const toast = document.getElementById("toast");
  toast.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), 5000);
}

// As tab-separated text for spreadsheets, and as a table for slides and documents.
function copyTable(table) {
  const rows = table.map((row) => row.map((cell) => cellText(typeof cell === "string" ? cell.replace(/\s+/g, " ") : cell)));
  const text = delimited(rows, "\t");
  const markup = make("table");
  rows.forEach((row, place) => markup.append(make("tr", row.map((cell) => make(place ? "td" : "th", cell)))));
  let isCopied = false;
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.clipboardData.setData("text/html", markup.outerHTML);
    event.preventDefault();
    isCopied = true;
  };
  // Unlike navigator.clipboard, this works in a sandboxed frame.
  document.addEventListener("copy", fill);
  document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (isCopied) tell(`Copied ${several(rows.length - 1, "row")}`);
  else offerToCopy(text);
}

function offerToCopy(text) {
  const box = make("textarea", { readonly: "", "aria-label": "The table" }, text);
  const dialog = make("dialog.card", { close: () => dialog.remove() },
    note("The browser does not let this page copy. Press Ctrl+C or ⌘C."), box,
    make("button.link", { click: () => dialog.close() }, "Close"));
  document.body.append(dialog);
  dialog.showModal();
  box.select();
}

function download(blob, title, extension) {
  const name = `${title.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu).join("-").slice(0, 60)}.${extension}`;
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  // A frame cannot tell whether its host blocked the download.
  tell(`Saving ${name}${window.top === window ? "" : ". If no file appears, open the report as a file of its own."}`);
}

function saveTable(table, title) {
  const text = delimited(table.map((row) => row.map(cellText)), ",");
  // The byte order mark tells Excel that it is UTF-8.
  download(new Blob(["\ufeff", text], { type: "text/csv" }), title, "csv");
}

// The browser draws `node`, with the page's styles, as the content of an SVG image.
function asImage(node) {
  const stage = make("div.off-screen", node);
  document.body.append(stage);
  fitAll(node);
  const size = { width: node.offsetWidth, height: node.offsetHeight };
  const frame = draw("svg", size, draw("foreignObject", size, document.querySelector("style").cloneNode(true), node));
  stage.remove();
  // XML allows no control characters.
  const source = new XMLSerializer().serializeToString(frame).replace(CONTROLS, spelledOut).replace(/[\ufffe\uffff]/g, "");
  return make("img", { src: `data:image/svg+xml,${encodeURIComponent(source.toWellFormed())}` });
}

async function savePicture(node, title) {
  try {
    const image = asImage(node);
    await image.decode();
    const canvas = make("canvas", { width: PICTURE_SCALE * image.width, height: PICTURE_SCALE * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    download(await new Promise((done) => canvas.toBlob(done)), title, "png");
  } catch {
    tell("This browser cannot make the image. Print the page to PDF instead.");
  }
}
