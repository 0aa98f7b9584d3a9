// Finding items by their names, and by the words listed for them in either order.

// Matches are ranked by these costs, lowest first. A listed word adds its position in its list.
const COST = { wholeName: -1, name: 0, partOfName: 1, listed: 2, inexact: 0.5 };

let searchIndex = null; // built at the first search

function buildIndex() {
  return {
    words: data.words.map(wordsIn),
    names: data.items.map((item) => {
      const words = wordsIn(item.name);
      return { words, solid: words.join(""), literal: folded(`${item.name}\n${item.key ?? ""}`) };
    }),
  };
}

// For one word of a query: its cost among some words, or Infinity.
function costAmong(wanted, words) {
  if (words.includes(wanted)) return 0;
  return words.some((word) => word.startsWith(wanted) || areForms(wanted, word)) ? COST.inexact : Infinity;
}

// A function from an item to its best match for one word: {cost}, and `word` if that is a listed one.
function matcher(wanted) {
  const costs = searchIndex.words.map((words) => Math.min(costAmong(wanted, words), costAmong(wanted, [words.join("")])));
  return (item) => {
    const name = searchIndex.names[item.number];
    let best = { cost: Math.min(COST.name + costAmong(wanted, name.words), name.solid.includes(wanted) ? COST.partOfName : Infinity) };
    for (const lists of Object.values(data.lists)) {
      for (const topic of item.topics) {
        lists[topic][0].forEach((term, place) => {
          const cost = COST.listed + place + costs[term];
          if (cost < best.cost) best = { cost, word: data.words[term] };
        });
      }
    }
    return best;
  };
}

// The items that match every word of the query, best first. Failing that, those that match most.
function find(query, items) {
  searchIndex ??= buildIndex();
  const [literal, wanted] = [folded(query), wordsIn(query)];
  const solid = wanted.join("");
  const matchers = [...new Set(wanted)].map(matcher);
  const hits = [];
  for (const item of items) {
    const name = searchIndex.names[item.number];
    const matches = matchers.map((match) => match(item)).filter(({ cost }) => cost < Infinity);
    const words = [...new Set(matches.map(({ word }) => word).filter(Boolean))];
    const cost = matches.reduce((sum, match) => sum + match.cost, 0);
    const missed = matchers.length - matches.length;
    if (solid && name.solid === solid) hits.push({ item, missed: 0, cost: COST.wholeName });
    else if (matches.length && !missed) hits.push({ item, missed, cost, words });
    else if (name.literal.includes(literal)) hits.push({ item, missed: 0, cost: COST.partOfName });
    else if (matches.length) hits.push({ item, missed, cost, words });
  }
  hits.sort((a, b) => a.missed - b.missed || a.cost - b.cost);
  return hits.filter((hit) => hit.missed === hits[0].missed);
}
