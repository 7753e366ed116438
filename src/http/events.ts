import { onAbort } from '../core/abort.ts';
import { toJson } from '../node/json-form.ts';
import type { Change, Stream } from '../records/types.ts';
import type { Exchange } from './exchange.ts';
import { failureOf } from './failures.ts';

/** Keeps proxies, and the server's own limit on silence, from ending a quiet watch. */
const heartbeatMs = 15_000;

const event = (name: string, data: unknown): string => `event: ${name}\ndata: ${toJson(data)}\n\n`;

/** Sends a watch as server-sent events, until the connection drops or the server closes. */
export async function sendChanges(exchange: Exchange, changes: Stream<Change<unknown>>): Promise<void> {
  const { outgoing, closing } = exchange;
  const heartbeat = setInterval(() => outgoing.writableNeedDrain || outgoing.write(':\n\n'), heartbeatMs);
  const unlisten = onAbort(closing, () => void changes.close());
  const headers = { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' };
  try {
    await exchange.stream(200, headers, async function* () {
      yield ': listening\n\n';
      try {
        for await (const change of changes) yield event(change.type, change);
      } catch (error) {
        yield event('error', failureOf(error));
      }
    });
  } finally {
    clearInterval(heartbeat);
    unlisten();
    await changes.close();
  }
}
