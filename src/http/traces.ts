// Each of these runs the lookup that ships, and differs from an ordinary call only in skipping the caller's cache.
import { unanswered, WeftnetError } from '../core/errors.ts';
import { hashKey, positionOf, ringSize } from '../core/ids.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import { isFileId, keyOfFile } from '../files/manifest.ts';
import type { MeshNode } from '../node/mesh-node.ts';
import { findSuccessorVia } from '../overlays/chord/remote.ts';
import type { Ask } from '../overlays/skip-graph/links.ts';
import { search } from '../overlays/skip-graph/search.ts';
import { keyOfObject } from '../overlays/tapestry/digits.ts';
import { keyBytes, tableOf, textOf } from '../records/keys.ts';
import { Names } from '../records/names.ts';
import { hashedName } from '../records/tables.ts';
import { type BucketLink, bareLink } from '../shards/buckets/links.ts';
import { afterAll } from '../shards/range.ts';
import type { BucketStep, ChordTrace, SkipGraphTrace, TapestryTrace } from './views.ts';

/** The route is worth showing even if the shard at its end has no leader. */
const ownerPatienceMs = 1000;

function unsettled(overlay: string): WeftnetError {
  return new WeftnetError('UNAVAILABLE', `${overlay} cannot reach that key at the moment. Try again.`);
}

export async function traceChord(node: MeshNode, key: string, wait: WaitOptions): Promise<ChordTrace> {
  keyBytes(key);
  const position = positionOf(hashKey(key));
  const [{ path = [] }, lookup] = await Promise.all([
    findSuccessorVia(node.rpc, node.rpc.self, position, []),
    node.lookup(key, { ...wait, timeoutMs: ownerPatienceMs }).catch(unanswered),
  ]);
  return { overlay: 'chord', position: position / ringSize, path, owner: lookup?.owner };
}

export async function traceTapestry(node: MeshNode, key: string): Promise<TapestryTrace> {
  const digits = isFileId(key) ? keyOfFile(key) : keyOfObject(keyBytes(key));
  const location = await node.tapestry.locator.locate({ key: digits, level: 0, tried: [], path: [] });
  if (location.kind === 'unsure') throw unsettled('Tapestry');
  const holder = location.kind === 'found' ? location.holder : undefined;
  return { overlay: 'tapestry', digits, path: location.path ?? [], holder };
}

export async function traceSkipGraph(
  node: MeshNode,
  key: string,
  wait: WaitOptions,
  name: string,
): Promise<SkipGraphTrace> {
  const space = tableOf(name);
  const place = keyBytes(key);
  const first = await new Names(node.router).find(name, undefined, wait);
  if (first === undefined) throw new WeftnetError('NOT_FOUND', `There is no collection called "${name}".`);
  if (first === hashedName)
    throw new WeftnetError('WRONG_KIND', `"${name}" is a hashed store, whose keys go by Chord.`);
  const buckets: BucketStep[] = [];
  const recording: Ask<BucketLink> = async (to, question) => {
    wait.signal?.throwIfAborted();
    const answer = await node.finder.ask(to, question);
    const own = answer?.kind === 'described' ? answer.self.seen : undefined;
    buckets.push({
      start: textOf(to.start),
      end: own && own.end !== afterAll ? textOf(own.end) : undefined,
      leader: own?.voters.find(({ id }) => id === own.leader),
    });
    return answer;
  };
  if (await search(recording, [], async () => bareLink(space, first, ''), place))
    return { overlay: 'skip-graph', buckets };
  throw unsettled('The skip graph');
}
