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
  const roomy = data.map.length <= (width > 700 ? 24 : 12);
  const largest = Math.max(...data.map.map(([number]) => SIZE.of(data.items[number]))) || 1;
  const widest = Math.min(roomy ? 52 : 46, width / (roomy ? 9 : 16));
  const nodes = data.map.map(([number, x, y, family, nearest]) => {
    const item = data.items[number];
    const diameter = Math.max(7, widest * Math.sqrt(SIZE.of(item) / largest));
    const hint = isLabel(item) ? roomy && width > 420 && leadingWords(item, 3) : wordHint(item, 3);
    const button = make(`button.place.family-${family}`,
      { click: () => open(item), tabindex: -1, title: `${item.name}\n${SIZE.name}: ${SIZE.text(item)}\n${leadingWords(item, 6)}` },
      make("i", { style: { width: `${diameter}px`, height: `${diameter}px` } }),
      make("span", named(item.name)),
      hint && make("small", named(hint)));
    return { number, x, y, family, nearest, diameter, button };
  });
  box.classList.toggle("roomy", roomy);
  box.replaceChildren(...nodes.map((node) => node.button));
  for (const node of nodes) [node.width, node.height] = [node.button.offsetWidth, node.button.offsetHeight];

  const area = (node) => (node.width + MAP_GAP) * (node.height + MAP_GAP);
  const needed = nodes.reduce((sum, node) => sum + area(node), 0) / MAP_FILL / width;
  const height = Math.min(Math.max(1.5 * needed, nodes.length > 4 ? 320 : 200), data.map.length <= 24 || medium === "paper" ? 760 : 560);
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
  placed[0]?.button.setAttribute("tabindex", 0);
  return placed;
}

// The map is one stop for the Tab key. An arrow goes to the nearest name in its direction.
function onMapKey(event) {
  const [dx, dy] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
  if (dx === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  const centre = (button) => [button.offsetLeft + button.offsetWidth / 2, button.offsetTop + button.offsetHeight / 2];
  const [x, y] = centre(event.target);
  const cost = (button) => {
    const [otherX, otherY] = centre(button);
    const ahead = (otherX - x) * dx + (otherY - y) * dy;
    const aside = Math.abs((otherX - x) * dy + (otherY - y) * dx);
    return ahead > 0 ? ahead + 2 * aside : Infinity;
  };
  const next = [...event.currentTarget.querySelectorAll(".place")].reduce((best, button) => (cost(button) < cost(best) ? button : best), event.target);
  event.target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

// Each colour is named after its commonest member.
function mapLegend(placed) {
  const families = [...new Set(placed.map(({ family }) => family))];
  return families.map((family) => {
    const [first, ...others] = placed.filter((node) => node.family === family);
    return legendKey(`dot.family-${family}`, "“", named(data.items[first.number].name), "”", others.length > 0 && ` and ${others.length} near it`);
  });
}

function mapContent() {
  const [extent, legend] = [make("span"), make("div.legend")];
  const map = fitted("div.map", (box, width) => {
    const placed = drawMap(box, width);
    extent.textContent = placed.length < data.items.length ? ` It shows ${placed.length} of the commonest.` : "";
    legend.replaceChildren(...mapLegend(placed));
  });
  filled(map, { role: "group", "aria-label": "The map. The arrow keys move within it", keydown: onMapKey }, []);
  return [
    note("Neighbours use similar words, and lines join the most alike. A colour marks a cluster of neighbours. ",
      `A circle’s area shows the ${noun}’s number of ${allTexts ? "texts in this report" : "training texts"}.`, extent),
    map,
    legend,
  ];
}

function mapCard() {
  if (data.map.length < 2) return null;
  const row = ([number, x, y, family, nearest]) =>
    [data.items[number].name, SIZE.of(data.items[number]), x, y, family + 1, data.items[nearest]?.name ?? null];
  return exhibit({
    id: "map", title: `Map of the ${noun}s`, content: mapContent,
    table: () => [[Noun, SIZE.name, "x", "y", "Cluster", "Most alike"], ...data.map.map(row)],
  });
}
