import { digitsOf, positionDigits, positionOf } from '../core/ids.ts';
import { keyOf } from '../shards/disk/volume.ts';

// Weftnet's own tables start with a control character, which no store's name may hold.

/** Topics are watched like records, but nothing is stored in this table. */
export const topicTable = '\x03';

/** The kind of each name that is in use. */
export const namesTable = '\x05';

/** What a name's record holds: this for a hashed store, and for an ordered collection its first bucket's id. */
export const hashedName = 0;

/** A store of Weftnet's own. */
export function systemTable(name: string): string {
  return `\x04${name}`;
}

/** The highest fence that each key has seen. It outlives the record. */
export function fenceKey(table: string, place: string): string {
  return keyOf(`\x01${table}`, place);
}

/** Where the rows of the expiry index begin that are due at this time or later. */
export function expiriesFrom(time: number): string {
  return `\x02${digitsOf(time)}`;
}

export const expiriesEnd = '\x03';

export function expiryRow(expiresAt: number, key: string): string {
  return expiriesFrom(expiresAt) + key;
}

export function readExpiryRow(row: string): { expiresAt: number; table: string; place: string } {
  const split = row.indexOf('\0');
  return {
    expiresAt: positionOf(row.slice(1)),
    table: row.slice(1 + positionDigits, split),
    place: row.slice(split + 1),
  };
}
