// Keeps a copy of the labels in the page, so that searching them needs no request.

import { call, status } from "./server.js";

let version = null;
export let labels = new Map();

const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
export const nameOf = (key) => labels.get(key)?.name ?? key;
export const labelCalled = (name) => [...labels.values()].find((label) => label.plain === folded(name));

// Fetches the labels if they have changed, and returns whether they had.
export async function refreshLabels() {
  if (version === status.catalogue_version) return false;
  const reply = await call("labels");
  version = reply.version;
  labels = new Map(reply.labels.map((label) => [label.key, searchable(label)]));
  return true;
}

function searchable(label) {
  const others = [...label.other_names, ...label.keywords];
  return { ...label, plain: folded(label.name), others, plainOthers: others.map(folded) };
}

// Returns the best matches as {label, via}, where `via` is the other name or keyword that matched.
export function findLabels(query, limit) {
  const wanted = folded(query);
  const words = wanted.split(/\s+/);
  const startsWords = (text) => words.every((word) => text.startsWith(word) || text.includes(` ${word}`));
  const uses = new Map(status.uses);
  const matches = [];
  for (const label of labels.values()) {
    const name = label.plain;
    const other = label.plainOthers.findIndex(startsWords);
    const matchKinds = [name === wanted, name.startsWith(wanted), startsWords(name), other >= 0, name.includes(wanted)];
    const rank = matchKinds.indexOf(true);
    if (rank >= 0) matches.push({ label, rank, uses: uses.get(label.key) ?? 0, via: rank === 3 && label.others[other] });
  }
  matches.sort((a, b) => a.rank - b.rank || b.uses - a.uses || a.label.name.length - b.label.name.length);
  return matches.slice(0, limit);
}
