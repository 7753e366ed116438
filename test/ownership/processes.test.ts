import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { connect } from '../../src/index.ts';
import { reservedAddresses } from '../support/addresses.ts';
import { eventually, statusBecomes } from '../support/in-process.ts';
import { Sandbox } from '../support/processes.ts';

const box = new Sandbox();
let members: Member[] = [];
let client: Awaited<ReturnType<typeof connect>>;

class Member {
  id = '';
  child = undefined;

  constructor(private readonly options) {}

  async start() {
    this.child = fork(new URL('member.js', import.meta.url), { cwd: box.folder, execArgv: [] });
    this.id = await this.ask('start', this.options);
  }

  async ask(method, argument?) {
    this.child.send([method, argument]);
    return (await once(this.child, 'message'))[0].result;
  }

  async kill() {
    if (this.child.kill('SIGKILL')) await once(this.child, 'exit');
  }
}

async function ownerOf(key) {
  const { owner } = await client.lookup(key);
  return members.find(({ id }) => id === owner.id);
}

const inLanes = (lanes, work) => Promise.all(Array.from({ length: lanes }, work));

beforeAll(async () => {
  const { secret } = box;
  const seeds = await reservedAddresses(5);
  members = seeds.map((listen, index) => new Member({ secret, seeds, listen, dataDir: join(box.folder, `${index}`) }));
  await Promise.all(members.map((member) => member.start()));
  client = await connect({ secret, seeds });
});

beforeEach(() => statusBecomes(client, { nodes: 5, unavailable: 0, underReplicated: 0 }));

afterAll(async () => {
  await client?.close();
  await Promise.all(members.map((member) => member.kill()));
  await box.close();
});

test('1,000 concurrent getOrLoad calls on five nodes load once', async () => {
  const answers = await Promise.all(members.map((member) => member.ask('load', 200)));
  const values = answers.flatMap((answer) => answer.values);
  expect(answers.map(({ loads }) => loads).sort()).toEqual([0, 0, 0, 0, 1]);
  expect(values).toEqual(Array(1000).fill(await client.store('cache').get('key')));
});

test('10,000 acknowledged increments through two leader kills give exactly 10,000', async () => {
  const counts = [];
  let started = 0;
  for (const goal of [5000, 10_000]) {
    let restarted: Promise<void>;
    await inLanes(100, async () => {
      while (started < goal) {
        const isHalfWay = ++started === goal - 2500;
        if (isHalfWay) restarted = ownerOf('hits').then((leader) => leader.kill().then(() => leader.start()));
        counts.push(await client.store('counts').increment('hits', 1, { timeoutMs: 60_000 }));
      }
    });
    await restarted;
  }
  expect(await client.store('counts').get('hits')).toBe(10_000);
  expect(new Set(counts).size).toBe(10_000);
});

test('a graceful stop hands every key over with no failed call', async () => {
  const keys = Array.from({ length: 2000 }, (_, index) => `key-${index}`);
  const leaving = await ownerOf(keys[0]);
  let calls = 0;
  let goal = Number.POSITIVE_INFINITY;
  const calling = inLanes(20, async () => {
    while (calls < goal) await client.call(keys[calls++ % keys.length], 'count');
  });
  await eventually(() => expect(calls).toBeGreaterThan(keys.length));
  await leaving.ask('close');
  goal = calls + keys.length;
  await calling;
  const counts = await client.store<number>('calls').getMany(keys);
  expect(counts.reduce((sum, count) => sum + count)).toBe(calls);
  await leaving.kill();
  await leaving.start();
});

test('an owner that is stopped for ten seconds is replaced, and its old fence is refused', async () => {
  const docs = client.store('docs');
  await Promise.all(members.map((member) => member.ask('own', 'doc')));
  const stopped = await eventually(async () => {
    const owner = await ownerOf('doc');
    expect(await docs.get('doc')).toBe(owner.id);
    return owner;
  });
  stopped.child.kill('SIGSTOP');
  const write = stopped.ask('writeAsBefore', 'doc');
  await Promise.all([sleep(10_000), eventually(async () => expect(await docs.get('doc')).not.toBe(stopped.id))]);
  stopped.child.kill('SIGCONT');
  expect(await write).toEqual({ code: 'CONFLICT', isLost: true });
  expect(members.map(({ id }) => id)).toContain(await docs.get('doc'));
});
