import { hasCode } from '../../core/errors.ts';
import type { WaitOptions } from '../../core/wait-options.ts';
import { invalid } from '../../node/option-rules.ts';
import { noSuchRecord } from '../../records/outcomes.ts';
import type { Entry, Store } from '../../records/types.ts';
import { bodyOf, typeFor, valueAs, valueTypes } from '../bodies.ts';
import { conditionHeaders, etagOf, isConditional, isWanted, requireConditions } from '../conditions.ts';
import { type Content, choice, count, type Endpoint, endpoint, flag, text, timeoutMs, waitOf } from '../endpoint.ts';
import { sendChanges } from '../events.ts';
import type { Exchange } from '../exchange.ts';

const path = '/v1/records/{name}/{key}';
const value: Content = { 'application/json': 'Json', 'text/plain': 'Text', 'application/octet-stream': 'Bytes' };
const ordered = flag('Makes a new name an ordered collection.');

async function open(
  { site: { node } }: Exchange,
  name: string,
  wait: WaitOptions,
  isOrdered?: boolean,
): Promise<Store> {
  return isOrdered || (await node.kindOf(name, wait)) === 'ordered' ? node.ordered(name) : node.store(name);
}

/** As HTTP has it, a 404 comes before any condition. */
async function existingEntry(store: Store, name: string, key: string, wait: WaitOptions): Promise<Entry<unknown>> {
  const entry = await store.getEntry(key, wait);
  if (entry) return entry;
  throw noSuchRecord(name, key);
}

/** HTTP's conditions say more than a store's, so they are judged here, and the write names the version that passed. */
async function onCondition<T>(
  { incoming: { headers } }: Exchange,
  read: () => Promise<{ version: number } | undefined>,
  write: (condition: { ifVersion?: number; ifAbsent?: true }) => Promise<T>,
): Promise<T> {
  if (!isConditional(headers)) return write({});
  for (;;) {
    const entry = await read();
    requireConditions(headers, entry && etagOf(entry.version));
    try {
      return await write(entry ? { ifVersion: entry.version } : { ifAbsent: true });
    } catch (error) {
      if (!hasCode(error, 'CONFLICT')) throw error;
    }
  }
}

const getRecord = endpoint({
  id: 'getRecord',
  method: 'get',
  path,
  summary: 'Read a record. Its version is the ETag, and Weftnet-Expires-At says when its TTL ends.',
  query: { timeoutMs },
  headers: conditionHeaders,
  answers: { 200: ['The value.', value], 304: ['It has not changed.'] },
  async handle(exchange, { name, key }, query) {
    const wait = waitOf(exchange, query);
    const entry = await existingEntry(await open(exchange, name, wait), name, key, wait);
    const etag = etagOf(entry.version);
    const headers = { etag, ...(entry.expiresAt && { 'weftnet-expires-at': new Date(entry.expiresAt).toISOString() }) };
    if (!isWanted(exchange.incoming.headers, etag)) return exchange.send(304, headers);
    const { mediaType, body } = bodyOf(entry.value);
    exchange.send(200, { ...headers, 'content-type': mediaType }, body);
  },
});

const putRecord = endpoint({
  id: 'putRecord',
  method: 'put',
  path,
  summary: 'Store a record of up to 4 MiB.',
  query: {
    type: choice(valueTypes, 'What to store. Default: the richest type that gives the same bytes back.'),
    ttlMs: count('The record expires after this long.'),
    ordered,
    timeoutMs,
  },
  headers: conditionHeaders,
  body: value,
  answers: { 200: ['It is stored.', { 'application/json': 'Stored' }] },
  async handle(exchange, { name, key }, query) {
    const wait = waitOf(exchange, query);
    await exchange.site.intake.withBody(exchange, async (body) => {
      const type = query.type ?? typeFor(exchange.incoming.headers['content-type'], body);
      const value = valueAs(type, body);
      const store = await open(exchange, name, wait, query.ordered);
      const { version } = await onCondition(
        exchange,
        () => store.getEntry(key, wait),
        (condition) => store.put(key, value, { ...wait, ...condition, ttlMs: query.ttlMs }),
      );
      exchange.json(200, { version, type }, { etag: etagOf(version) });
    });
  },
});

const deleteRecord = endpoint({
  id: 'deleteRecord',
  method: 'delete',
  path,
  summary: 'Delete a record.',
  query: { timeoutMs },
  headers: conditionHeaders,
  answers: { 204: ['It is deleted.'] },
  async handle(exchange, { name, key }, query) {
    const wait = waitOf(exchange, query);
    const store = await open(exchange, name, wait);
    const existed = await onCondition(
      exchange,
      () => existingEntry(store, name, key, wait),
      ({ ifVersion }) => store.delete(key, { ...wait, ifVersion }),
    );
    if (!existed) throw noSuchRecord(name, key);
    exchange.send(204, {});
  },
});

async function* firstOf<T>(items: AsyncIterable<T>, limit = Number.POSITIVE_INFINITY): AsyncGenerator<T> {
  if (limit === 0) return;
  let count = 0;
  for await (const item of items) {
    yield item;
    if (++count === limit) return;
  }
}

/** The library would refuse these too, but by the names of its own options. A flag that is off asks for nothing. */
function refuse(parameters: object, reason: string): void {
  const [name] = Object.entries(parameters).find(([, given]) => given !== undefined && given !== false) ?? [];
  if (name) throw invalid(`The parameter "${name}" ${reason}.`);
}

const scanRecords = endpoint({
  id: 'scanRecords',
  method: 'get',
  path: '/v1/records/{name}',
  summary: 'Scan records, or watch them.',
  query: {
    prefix: text('Only keys that start with this.'),
    gt: text('Only keys above this, in an ordered collection.'),
    gte: text('Only keys from this on, in an ordered collection.'),
    lt: text('Only keys below this, in an ordered collection.'),
    lte: text('Only keys up to this, in an ordered collection.'),
    reverse: flag('From the last key to the first, in an ordered collection.'),
    limit: count('At most this many entries.'),
    watch: flag('Send changes as server-sent events.'),
    key: text('Watch only this key.'),
    initial: flag('Begin a watch with the existing entries.'),
    ordered,
    timeoutMs,
  },
  answers: {
    200: ['An entry a line, or a change an event.', { 'application/x-ndjson': 'Entry', 'text/event-stream': 'Change' }],
  },
  async handle(exchange, { name }, { watch, key, initial, prefix, limit, ordered: isOrdered, timeoutMs, ...order }) {
    const { node } = exchange.site;
    const wait = waitOf(exchange, { timeoutMs });
    if (watch) {
      refuse({ ...order, limit }, 'does not go with "watch"');
      const store = await open(exchange, name, wait, isOrdered);
      return sendChanges(exchange, await store.watch({ ...wait, key, prefix, initial }));
    }
    refuse({ key, initial }, 'goes with "watch"');
    const kind = await node.kindOf(name, wait);
    if (!kind) return exchange.lines([]);
    if (isOrdered || kind === 'ordered')
      return exchange.lines(node.ordered(name).scan({ ...wait, ...order, prefix, limit }));
    refuse(order, `needs an ordered collection, and "${name}" is a hashed store, which takes "prefix" and "limit"`);
    return exchange.lines(firstOf(node.store(name).scan({ ...wait, prefix }), limit));
  },
});

export const recordEndpoints: Endpoint[] = [getRecord, putRecord, deleteRecord, scanRecords];
