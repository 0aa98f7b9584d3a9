// Cards, and the controls on them. An exhibit is a card that can be copied and saved.

const columns = (...cards) => cards.some(Boolean) && make("div.columns", cards);
const stack = (...cards) => cards.some(Boolean) && make("div.stack", cards);

function heading(eyebrow, title, ...lead) {
  return make("header", make("p.eyebrow", eyebrow), make("h1", { tabindex: -1 }, title), make("p.lead", lead), sourceLine());
}

function card(id, title, ...content) {
  return make("section.card", { id }, make("header", make("h2", title)), content);
}

// `content` and `table` are functions, as a picture is drawn afresh and a table only when wanted.
// `subject` completes the title where the card is seen without its page.
// One that `isLong` may be split between printed pages. One that `isPage` also fills its view,
// so its buttons go at the top.
function exhibit({ id, title, subject, controls = [], content, table, hasPicture = true, isPage = false, isLong = isPage }) {
  const fullTitle = subject ? `${title}: ${subject}` : title;
  const picture = () => {
    medium = "picture";
    const node = make("section.card.picture", { id }, make("h2", fullTitle), content(), sourceLine());
    savePicture(node, fullTitle);
    medium = "screen";
  };
  const tool = (name, click) => make("button", { click, "aria-label": `${name}: ${title}` }, name);
  const tools = make("div.tools",
    tool("Copy", () => copyTable(table())),
    tool("Save CSV", () => saveTable(table(), fullTitle)),
    hasPicture && tool("Save image", picture));
  const onScreen = medium === "screen";
  return make(`section.card.exhibit${isLong ? ".long" : ""}`, { id },
    make("header", make("h2", title), onScreen && make("div.controls", controls, isPage && tools)),
    make("div.content", content()),
    onScreen && !isPage && tools);
}

// Buttons for one key of the state. Their ids keep the focus when the view is drawn again.
function switcher(owner, key, label, names) {
  const button = ([value, name]) =>
    make("button", { id: `${owner}-${value}`, "aria-pressed": state[key] === value, click: () => choose({ [key]: value }) }, name);
  return make("div.switch", { role: "group", "aria-label": label }, Object.entries(names).map(button));
}

const legendKey = (kind, ...meaning) => make("span", make(`i.${kind}`), meaning);
// For tables, whose headings then end with "(%)".
const inPercent = (share) => (share === null ? null : Number((100 * share).toFixed(2)));
