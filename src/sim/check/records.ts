import type { Operation } from './history.ts';
import { checkEachKey } from './linearizable.ts';
import { disorderIn, reaches, selects } from './ordered.ts';
import { recordModel, type SeenEntry } from './record-model.ts';

export type ScannedEntry = SeenEntry & { readonly key: string };

/**
 * Checks one store's history. A `scan` or a `clear` has its prefix as its key, and counts as one operation on every
 * key that it selects. So a scan may miss a key only if that key was absent at some moment while it ran.
 */
export function checkRecords(operations: readonly Operation[]): string[] {
  const isWide = ({ operation }: Operation): boolean => operation === 'scan' || operation === 'clear';
  const single = operations.filter((operation) => !isWide(operation));
  const keys = [...new Set(single.map(({ key }) => key))];
  const complaints: string[] = [];
  for (const wide of operations.filter(isWide)) {
    // Without its query, one lost delete of a key is like any other, which spares the search from trying each.
    const each = { ...wide, query: undefined };
    const covered = keys.filter((key) => selects(wide, key));
    if (wide.operation === 'clear') {
      for (const key of covered) single.push({ ...each, operation: 'delete', key, result: undefined });
    } else if (wide.outcome === 'ok') {
      const entries = wide.result as ScannedEntry[];
      const found = new Map(entries.map(({ key, ...entry }) => [key, entry]));
      const scan = `the scan that ${wide.process} began at ${wide.call}`;
      if (found.size < entries.length) complaints.push(`bad scan: ${scan} gave a key twice`);
      if (entries.some(({ key }) => !selects(wide, key))) complaints.push(`bad scan: ${scan} left its range`);
      const disorder = disorderIn(wide);
      if (disorder) complaints.push(`bad scan: ${scan} ${disorder}`);
      for (const key of new Set([...covered.filter((one) => reaches(wide, one)), ...found.keys()])) {
        single.push({ ...each, operation: 'getEntry', key, result: found.get(key) ?? null });
      }
    }
  }
  return [...complaints, ...checkEachKey(withUnreadAlike(single), recordModel)];
}

/** Lost writes that nobody read differ in nothing that matters, and the search is far quicker for knowing it. */
function withUnreadAlike(operations: readonly Operation[]): Operation[] {
  const read = new Set(
    operations.map(({ operation, result }) => (operation === 'get' ? result : (result as SeenEntry)?.value)),
  );
  const isUnread = ({ operation, outcome, value }: Operation): boolean =>
    operation === 'put' && outcome === 'unknown' && !read.has(value);
  const unread = operations.find(isUnread)?.value;
  return operations.map((operation) => (isUnread(operation) ? { ...operation, value: unread } : operation));
}
