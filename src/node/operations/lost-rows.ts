import { encode } from '../../core/codec.ts';
import { storedFile } from '../../files/catalog.ts';
import { defaultCopies } from '../../files/policy.ts';
import type { FileHolder } from '../../files/types.ts';
import { textOf } from '../../records/keys.ts';
import { placeOf } from '../../records/layout.ts';
import { storedRecord } from '../../records/protocol.ts';
import { namesTable, systemTable } from '../../records/tables.ts';
import { encodeValue } from '../../records/values.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import { contains, hashedSpace } from '../../shards/range.ts';
import type { Examination } from './examine.ts';
import { pinnedMethod } from './protocol.ts';

/**
 * Adds to the plan the records that other data depends on, so that they are there before their range serves again.
 * A name without one would read as empty, and a holder deletes its copy of a file that has none.
 */
export async function addLostRows(rpc: Rpc, { plan, names, survivors }: Examination): Promise<void> {
  const pieces = plan.flatMap(({ order }) => (order.space === hashedSpace ? order.pieces : []));
  const add = (table: string, key: string, value: unknown, overwrites: boolean): void => {
    const place = placeOf(key);
    const record = encode(storedRecord, { version: 1, expiresAt: 0, value: encodeValue(value) });
    pieces.find((piece) => contains(piece, place))?.rows.push({ key: keyOf(table, place), value: record, overwrites });
  };
  for (const [table, first] of names) add(namesTable, textOf(table), first, true);

  const files = new Map<string, { size: number; holders: FileHolder[] }>();
  for (const { peer } of survivors) {
    for (let after: string | undefined = ''; after !== undefined; ) {
      const page: { id: string; size: number }[] = await rpc.call(peer, pinnedMethod, after);
      for (const { id, size } of page) {
        files.set(id, { size, holders: [...(files.get(id)?.holders ?? []), { ...peer, zone: undefined }] });
      }
      after = page.at(-1)?.id;
    }
  }
  for (const [id, { size, holders }] of files) {
    add(systemTable('files'), id, storedFile(size, Math.max(defaultCopies, holders.length), holders), false);
  }
}
