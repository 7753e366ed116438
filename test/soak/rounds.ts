import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runInNewContext } from 'node:vm';
import { messageOf } from '../../src/core/errors.ts';
import { History, type Operation } from '../../src/sim/check/history.ts';
import { Dice } from '../../src/sim/faults/dice.ts';
import { Traffic } from '../../src/sim/faults/traffic.ts';
import { portableWorkloads } from '../../src/sim/faults/workloads/registry.ts';
import type { Caller } from '../../src/sim/faults/workloads/workload.ts';
import { Archive } from './archive.ts';
import { Calls } from './calls.ts';
import type { Cluster } from './cluster.ts';
import { Nemesis } from './faults.ts';

const faultsForMs = 45_000;
const repairWithinMs = 90_000;
const checkWithinMs = 30_000;

/** The same in every process of the machine. */
const now = (): number => Number(process.hrtime.bigint()) / 1e6;

/**
 * Works a mesh through faults, lets it recover, checks the history and forgets it. So the checker needs no more time
 * or memory in the last round than in the first.
 */
export class Rounds {
  readonly nemesis: Nemesis;
  private readonly archived: Operation[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly callers: Caller[],
    private readonly dice: Dice,
    private readonly longestPauseMs: number,
    private readonly violations: string[],
  ) {
    this.nemesis = new Nemesis(cluster.seats, new Dice(dice.hex(16)), now);
  }

  async play(): Promise<Record<string, number>> {
    const { cluster, callers, violations } = this;
    const history = new History(now);
    const carried = this.archived.length;
    const members = cluster.seats.map(({ member }) => member);
    const workloads = [
      ...portableWorkloads,
      (context) => new Calls(context, members),
      (context) => new Archive(context, this.archived),
    ];
    const context = {
      history,
      dice: new Dice(this.dice.hex(16)),
      valueBytes: 100,
      handlers: {},
      wereClocksTrue: () => true,
    };
    const traffic = new Traffic(workloads, context, (what) => violations.push(what), this.longestPauseMs);
    for (const { process, client } of callers) traffic.drive(process, client);
    const timeline = await this.nemesis.run(faultsForMs);
    const healedAt = now();
    let repairMs = 0;
    try {
      await this.within(repairWithinMs, 'a call never ended', traffic.stop());
      await this.untilRepaired();
      repairMs = Math.round(now() - healedAt);
      await this.within(repairWithinMs, 'the last reads never ended', traffic.finish(callers));
      // A search that has run away cannot be interrupted in any other way.
      violations.push(...runInNewContext('traffic.check()', { traffic }, { timeout: checkWithinMs }));
      await traffic.tidy(callers[0]);
    } catch (error) {
      violations.push(messageOf(error));
    }
    if (violations.length > 0) keep(history, timeline);
    const { outcomes } = history;
    return { ...outcomes, acknowledged: outcomes.acknowledged - carried, repairMs };
  }

  private async within(limitMs: number, complaint: string, work: Promise<unknown>): Promise<void> {
    const isDone = await this.callers[0].client.runtime.tasks.within(
      limitMs,
      work.then(() => true),
    );
    if (!isDone) throw new Error(`hang: ${complaint}`);
  }

  private async untilRepaired(): Promise<void> {
    for (const endsAt = now() + repairWithinMs; ; await sleep(500)) {
      const { members, meshId, ...status } = await this.callers[0].client.status({ timeoutMs: repairWithinMs });
      const wrong = status.unavailable + status.underReplicated + status.underReplicatedFiles;
      if (status.nodes === this.cluster.seats.length && wrong === 0) return;
      if (now() > endsAt) throw new Error(`no rest: ${JSON.stringify(status)}`);
    }
  }
}

function keep(history: History, timeline: string[]): void {
  const folder = mkdtempSync(join(tmpdir(), 'weftnet-violation-'));
  writeFileSync(join(folder, 'history.jsonl'), history.toJsonLines());
  writeFileSync(join(folder, 'faults.txt'), timeline.join('\n'));
  console.log(`The history and the faults of this round are in ${folder}.`);
}
