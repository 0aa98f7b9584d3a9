// The map: each name goes to the free spot nearest its true place, so that none covers another.

const MAP_FILL = 0.44; // of the map's area; any fuller, and names stray far from their places
const MAP_GAP = 5;
const LONGEST_LINE = 220; // longer ones would cross too many names

function freeSpot(node, placed, width, height) {
  const [startX, startY] = [node.x * (width - node.width), node.y * (height - node.height)];
  const covers = (x, y) => (other) =>
    x < other.left + other.width + MAP_GAP && other.left < x + node.width + MAP_GAP &&
    y < other.top + other.height + MAP_GAP && other.top < y + node.height + MAP_GAP;
  for (let step = 0; step < 6000; step++) {
    const [radius, angle] = [4 * Math.sqrt(step), 2.39996 * step]; // an even, sunflower spiral
    const [left, top] = [startX + radius * Math.cos(angle), startY + radius * Math.sin(angle)];
    const inside = left >= 0 && top >= 0 && left + node.width <= width && top + node.height <= height;
    if (inside && !placed.some(covers(left, top))) return { left, top };
  }
  return null;
}

function drawMap(box, width) {
  const roomy = data.map.length <= 24;
  const weight = (item) => (isLabel(item) ? item.size / data.trained_on : item.share);
  const largest = Math.max(...data.map.map(([number]) => weight(data.items[number]))) || 1;
  const widest = Math.min(roomy ? 52 : 46, width / 9);
  const nodes = data.map.map(([number, x, y, family, nearest]) => {
    const item = data.items[number];
    const diameter = Math.max(7, widest * Math.sqrt(weight(item) / largest));
    const button = make(`button.place.family-${family}`,
      { click: () => open(item), title: `${item.name}\n${leadingWords(item, 6)}` },
      make("i", { style: { width: `${diameter}px`, height: `${diameter}px` } }),
      make("span.clip", named(item.name)),
      (!isLabel(item) || (roomy && width > 420)) && make("small.clip", named(leadingWords(item, 3))));
    return { number, x, y, nearest, diameter, button };
  });
  box.classList.toggle("roomy", roomy);
  box.replaceChildren(...nodes.map((node) => node.button));
  for (const node of nodes) [node.width, node.height] = [node.button.offsetWidth, node.button.offsetHeight];

  const area = (node) => (node.width + MAP_GAP) * (node.height + MAP_GAP);
  const needed = nodes.reduce((sum, node) => sum + area(node), 0) / MAP_FILL / width;
  const height = Math.min(Math.max(1.5 * needed, nodes.length > 4 ? 320 : 200), roomy ? 900 : 560);
  let room = MAP_FILL * width * height;
  const placed = [];
  for (const node of nodes) {
    const spot = (room -= area(node)) >= 0 && freeSpot(node, placed, width, height);
    if (spot) {
      placed.push(Object.assign(node, spot));
      Object.assign(node.button.style, { left: `${spot.left}px`, top: `${spot.top}px` });
    } else node.button.remove();
  }
  const end = (node, n) => ({ [`x${n}`]: node.left + node.width / 2, [`y${n}`]: node.top + node.diameter / 2 });
  const lines = placed.map((node) => {
    const other = placed.find(({ number }) => number === node.nearest);
    return other && Math.hypot(node.left - other.left, node.top - other.top) < LONGEST_LINE &&
      draw("line", { ...end(node, 1), ...end(other, 2) });
  });
  box.prepend(draw("svg", { "aria-hidden": "true" }, lines));
  box.style.height = `${height}px`;
  return placed.length;
}

function mapCard() {
  if (data.map.length < 2) return null;
  const extent = make("span");
  const map = fitted("div.map", (box, width) => {
    const shown = drawMap(box, width);
    extent.textContent = shown < data.items.length ? ` It shows ${shown} of the commonest; search for the others.` : "";
  });
  return card("map", `Map of the ${noun}s`, null,
    note(`Neighbours use similar words, and lines join the most alike. Larger circles are commoner ${noun}s.`, extent),
    map);
}
