import { decode } from '../core/codec.ts';
import { storedRecord } from './protocol.ts';
import type { Entry } from './types.ts';
import { decodeValue } from './values.ts';

export function valueIn<T>(record?: Uint8Array): T | undefined {
  return record && (decodeValue(decode(storedRecord, record).value) as T);
}

export function entryOf<T>(key: string, record: Uint8Array): Entry<T> {
  const { version, expiresAt, value } = decode(storedRecord, record);
  return { key, value: decodeValue(value) as T, version, expiresAt: expiresAt || undefined };
}
