// Long lists, shown a portion at a time. Nothing is left out without saying so.

const MOST_PRINTED = 500;
const MOST_PICTURED = 100;

function portionSize(key, total, first) {
  const asked = position.unfolded[key] ?? (total <= first + 3 ? total : first);
  if (medium === "paper") return Math.max(asked, MOST_PRINTED);
  return medium === "picture" ? Math.min(asked, MOST_PICTURED) : asked;
}

// Fills `holder`, which is `frame` or lies within it. The history remembers the portion by `key`.
function inPortions(key, holder, entries, first, render, frame = holder) {
  const box = make("div", frame);
  const extend = (from, to) => {
    for (const entry of entries.slice(from, to)) holder.append(render(entry));
    if (to >= entries.length) return;
    if (medium !== "screen") {
      box.append(footnote(`The first ${whole(to)} of ${whole(entries.length)} are shown.`));
      return;
    }
    const click = (event) => {
      event.currentTarget.remove();
      position.unfolded[key] = 4 * to;
      extend(to, 4 * to);
      fitAll(holder);
      const next = holder.children[to];
      (next.querySelector("button") ?? next).focus();
      remember();
    };
    box.append(make("button.link.more", { click }, `Show more (${whole(entries.length - to)} left)`));
  };
  extend(0, portionSize(key, entries.length, first));
  return box;
}
