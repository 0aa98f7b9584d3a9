// Cutting text into words, and telling whether two are forms of one word.

// Case and Latin accents are ignored. Other scripts' marks change the letter, so they stay.
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().normalize("NFC");
const wordsIn = (text) => folded(text).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

const ENDINGS = new Set(data.endings.map(folded));
const SHORTEST_BASE = 4;

// Two words match if they differ only by endings that the model has seen: nurs-es and nurs-ing.
function areForms(one, other) {
  let shared = 0;
  while (shared < one.length && one[shared] === other[shared]) shared++;
  // A short base must be a word itself: tax and taxes, but not rate and rats.
  const shortest = Math.max(3, Math.min(SHORTEST_BASE, one.length, other.length));
  for (let base = shared; base >= shortest; base--) {
    if (ENDINGS.has(one.slice(base)) && ENDINGS.has(other.slice(base))) return true;
  }
  return false;
}
