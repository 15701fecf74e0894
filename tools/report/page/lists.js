// Sums and groups of lists that may be too long to spread into a call.

export const sum = (list, of) => list.reduce((total, entry) => total + of(entry), 0);
export const largest = (list, of) => list.reduce((most, entry) => Math.max(most, of(entry)), 0);
export const distinct = (list, of) => [...new Set(list.map(of))];

/** Pairs of a key and its entries, in order of first appearance. */
export function grouped(list, keyOf) {
  const groups = new Map();
  for (const entry of list) {
    const key = keyOf(entry);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(entry);
  }
  return [...groups];
}

export function chunked(list, size) {
  const count = Math.ceil(list.length / size);
  return Array.from({ length: count }, (_, i) => list.slice(i * size, (i + 1) * size));
}
