import { isDeepStrictEqual } from 'node:util';
import { WeftnetError } from '../../core/errors.ts';
import { connect } from '../../node/connect.ts';
import { toJson } from '../../node/json-form.ts';
import type { MemberStatus } from '../../node/types.ts';
import type { Store } from '../../records/types.ts';
import { transferredText } from '../bytes.ts';
import { counted, secondsSince } from '../output.ts';
import { withProgress } from '../progress.ts';
import type { CheckedFile } from '../rows/checked-file.ts';
import { load } from '../rows/load.ts';
import type { DemoMesh } from './demo-mesh.ts';
import { addLargeFile, compareLargeFile } from './large-file.ts';
import { queryRange } from './range-query.ts';

export interface DemoData {
  readonly file: CheckedFile;
  /** What a row is, and where the rows come from. */
  readonly noun: string;
  readonly source: string;
}

export type Narrate = (line: string) => Promise<void>;

export interface Outcome {
  readonly pids: (number | undefined)[];
  readonly killedPid: number | undefined;
  readonly rows: number;
  readonly equal: number;
  readonly loadMs: number;
  /** From the kill until the last row was compared, so with the failover. */
  readonly readMs: number;
  /** Of the file that was fetched after the kill, and found equal. */
  readonly fileBytes: number;
  /** The keys that the range query gave. */
  readonly scanned: string[];
}

const nodeCount = 5;
const sampleChars = 74;

function readBack(file: CheckedFile, store: Store, signal: AbortSignal): Promise<{ equal: number; sample: string }> {
  return withProgress('Reading', async (onProgress) => {
    let equal = 0;
    let sample = '';
    onProgress(equal, file.records);
    for await (const batch of file.batches()) {
      const keys = batch.map(([key]) => key);
      const values = await store.getMany(keys, { signal });
      const wrong = batch.find(([, value], index) => !isDeepStrictEqual(values[index], value));
      if (wrong) throw new WeftnetError('STORAGE', `The row "${wrong[0]}" did not come back as it was stored.`);
      equal += batch.length;
      sample ||= toJson(values[0]);
      onProgress(equal, file.records);
    }
    return { equal, sample: sample.length > sampleChars ? `${sample.slice(0, sampleChars)}...` : sample };
  });
}

/** Loads the data and a large file, kills a node that holds some of both, and compares what is left with them. */
export async function surviveCrash(
  mesh: DemoMesh,
  { file, noun, source }: DemoData,
  narrate: Narrate,
  signal: AbortSignal,
): Promise<Outcome> {
  let startMs = performance.now();
  const lapMs = (): number => Math.round(performance.now() - startMs);
  const pids = await mesh.start(nodeCount, signal);
  const client = await connect({ seeds: mesh.seeds, secret: mesh.secret, signal });
  try {
    await narrate(`1. Started ${nodeCount} processes as one encrypted mesh, in ${secondsSince(startMs)}.`);

    const store = client.store('demo');
    startMs = performance.now();
    // Without an export's TTLs, or a row that expired would look lost.
    await load(file, (batch) => store.putMany(batch, { signal }));
    const loadMs = lapMs();
    await narrate(`2. Stored ${counted(file.records, noun)} from ${source}, in ${secondsSince(startMs)}.`);

    startMs = performance.now();
    const large = await addLargeFile(client.files, signal);
    const size = large.bytes.length;
    await narrate(`3. Added a file, cut from Node's program: ${transferredText(size, startMs)}.`);

    const { members } = await client.status({ signal });
    const holders = members.filter((member) => large.holderIds.includes(member.id));
    const busiest = holders.toSorted((a, b) => b.ownerShare - a.ownerShare)[0] as MemberStatus;
    startMs = performance.now();
    const killedPid = await mesh.kill(busiest.id);
    await narrate(
      `4. Killed process ${killedPid} with SIGKILL. It had the file and ${Math.round(busiest.ownerShare * 100)}% of the keys.`,
    );

    const { equal, sample } = await readBack(file, store, signal);
    const readMs = lapMs();
    await narrate(
      `5. Read all back in ${secondsSince(startMs)}, failover included, and found each one equal:\n   ${sample}`,
    );
    startMs = performance.now();
    await compareLargeFile(client.files, large, signal);
    await narrate(`6. Fetched the file and found it equal: ${transferredText(size, startMs)}.`);
    const { stored, gte, keys } = await queryRange(file, client.ordered('demo-in-order'), signal);
    await narrate(
      `7. Stored ${counted(stored, noun)} in an ordered collection, and scanned from "${gte}" on:\n   ${keys.join(', ')}`,
    );
    return { pids, killedPid, rows: file.records, equal, loadMs, readMs, fileBytes: size, scanned: keys };
  } finally {
    await client.close();
  }
}
