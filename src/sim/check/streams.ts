// What watchers and subscribers were given, beside what was written and sent.
import type { Change, WatchOptions } from '../../records/types.ts';
import type { Operation } from './history.ts';

export interface Listener<Item, Wish> {
  readonly process: string;
  readonly wish: Wish;
  readonly askedAt: number;
  readonly openedAt: number;
  readonly items: Item[];
}

export type Watcher = Listener<Change<string>, Pick<WatchOptions, 'key' | 'prefix' | 'initial'>>;
/** It hears `[sender, number]`, and wishes for a topic. A broadcast has the same pair as its value. */
export type Subscriber = Listener<Message, string>;
export type Message = [sender: number, number: number];

const versionOf = ({ result }: Operation): number => (result as { version: number }).version;
const isWatched = ({ wish }: Watcher, key: string): boolean =>
  wish.key === undefined ? key.startsWith(wish.prefix ?? '') : key === wish.key;
const about = ({ process, wish, openedAt }: Listener<unknown, unknown>, what: unknown): string =>
  `${process}, listening to ${JSON.stringify(wish)} since ${openedAt}: ${JSON.stringify(what)}`;

/** The acknowledged puts that the watcher has yet to hear of. `isLast` picks those that nothing will replace. */
export function owedPuts(
  watcher: Watcher,
  puts: readonly Operation[],
  isLast: (put: Operation) => boolean,
): Operation[] {
  const { items, wish, openedAt } = watcher;
  const heard = new Set(items.map(({ key, version }) => `${key} ${version}`));
  const first = new Map(items.toReversed().map(({ key, version }) => [key, version]));
  return puts.filter((put) => {
    if (put.outcome !== 'ok' || !isWatched(watcher, put.key) || heard.has(`${put.key} ${versionOf(put)}`)) return false;
    // An initial entry stands for all the changes before it.
    if (versionOf(put) > (first.get(put.key) ?? Number.POSITIVE_INFINITY)) return true;
    return wish.initial ? isLast(put) : put.call > openedAt;
  });
}

/** Each put has a number of its own as its value. */
export function checkWatchers(watchers: readonly Watcher[], puts: readonly Operation[]): string[] {
  const byValue = new Map(puts.map((put) => [put.value, put]));
  // A delete has no version in the history, but one watcher's word holds for the others.
  const deletes = watchers.flatMap(({ items }) => items.filter(({ type }) => type === 'delete'));
  return watchers.flatMap((watcher) => {
    const last = new Map<string, Change<string>>();
    for (const change of watcher.items) {
      const { key, type, version } = change;
      const before = last.get(key)?.version;
      const shown = { key, type, version };
      last.set(key, change);
      if (version <= (before ?? 0)) return `repeated or reordered change: ${about(watcher, shown)}`;
      const skipped = deletes.find(
        (one) => one.key === key && one.version > (before ?? version) && one.version < version,
      );
      if (skipped) return `missed change: ${about(watcher, skipped)}`;
      const put = type === 'put' ? byValue.get(Number(change.value)) : undefined;
      const isTrue =
        put?.key === key && (put.outcome === 'ok' ? versionOf(put) === version : put.outcome === 'unknown');
      const isOld = put?.outcome === 'ok' && (put.return as number) < watcher.askedAt && !watcher.wish.initial;
      if (!isWatched(watcher, key) || (type === 'put' && !isTrue) || isOld)
        return `stray change: ${about(watcher, shown)}`;
    }
    const missed = owedPuts(watcher, puts, () => false).find(
      (put) => versionOf(put) < (last.get(put.key)?.version ?? 0),
    );
    return missed ? `missed change: ${about(watcher, missed)}` : [];
  });
}

/** The acknowledged broadcasts that the subscriber has yet to hear. */
export function owedMessages({ items, wish, openedAt }: Subscriber, sent: readonly Operation[]): Operation[] {
  const heard = new Set(items.map(String));
  return sent.filter(
    ({ key, outcome, call, value }) => key === wish && outcome === 'ok' && call > openedAt && !heard.has(String(value)),
  );
}

export function checkSubscribers(subscribers: readonly Subscriber[], sent: readonly Operation[]): string[] {
  const byValue = new Map(sent.map((broadcast) => [String(broadcast.value), broadcast]));
  return subscribers.flatMap((subscriber) => {
    const heard = new Set<Operation>();
    const last = new Map<number, number>();
    for (const message of subscriber.items) {
      const [sender, number] = message;
      const broadcast = byValue.get(String(message));
      if (broadcast?.key !== subscriber.wish || broadcast.outcome === 'failed') {
        return `stray message: ${about(subscriber, message)}`;
      }
      if (heard.has(broadcast)) return `repeated message: ${about(subscriber, message)}`;
      heard.add(broadcast);
      // One that its sender gave up on may arrive at any time.
      if (broadcast.outcome === 'unknown') continue;
      if (number < (last.get(sender) ?? 0)) return `reordered message: ${about(subscriber, message)}`;
      last.set(sender, number);
    }
    const isPassed = ([sender, number]: Message): boolean => number < (last.get(sender) ?? 0);
    const missed = owedMessages(subscriber, sent).find(({ value }) => isPassed(value as Message));
    return missed ? `missed message: ${about(subscriber, missed)}` : [];
  });
}
