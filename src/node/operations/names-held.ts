import { positionDigits } from '../../core/ids.ts';
import { valueIn } from '../../records/stored.ts';
import { hashedName, namesTable } from '../../records/tables.ts';
import { keyOf, placeIn, type Volume } from '../../shards/disk/volume.ts';
import { afterAll, hashedSpace } from '../../shards/range.ts';
import type { Replica } from '../../shards/replica.ts';
import type { NameTrace } from './protocol.ts';

/** The names of which a node has the record, and the hashed stores of which it has any data. */
export async function namesHeld(replicas: Iterable<Replica>): Promise<NameTrace[]> {
  const volumes = new Set([...replicas].flatMap(({ state }) => (state?.space === hashedSpace ? state.volume : [])));
  const names = new Map<string, number>();
  for (const volume of volumes) {
    for await (const table of userTablesIn(volume)) if (!names.has(table)) names.set(table, hashedName);
    for (let gte: string | undefined = keyOf(namesTable, ''); gte !== undefined; ) {
      const { entries, next } = await volume.read({ gte, lt: keyOf(namesTable, afterAll) });
      for (const [key, record] of entries) names.set(placeIn(key).slice(positionDigits), valueIn(record) as number);
      gte = next;
    }
  }
  return [...names].map(([table, first]) => ({ table, first }));
}

/** Reads one key of each. Weftnet's own tables sort before the space character. */
async function* userTablesIn(volume: Volume): AsyncGenerator<string> {
  for (let gte: string | undefined = ' '; gte !== undefined; ) {
    const { entries, next } = await volume.read({ gte, lt: afterAll }, 1);
    const table: string | undefined = entries[0]?.[0].split('\0')[0];
    if (table !== undefined) yield table;
    gte = table === undefined ? next : keyOf(table, afterAll);
  }
}
