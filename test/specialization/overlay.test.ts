import { expect, test, vi } from 'vitest';
import { digitsOf, ringSize } from '../../src/core/ids.ts';
import { Contacts } from '../../src/overlays/specialization/contacts.ts';
import { Focus, minRange } from '../../src/overlays/specialization/focus.ts';
import { LoadMeter } from '../../src/overlays/specialization/load-meter.ts';
import { apart, offset, pointOf, unspecialized } from '../../src/overlays/specialization/profile.ts';
import { furthestFirst } from '../../src/overlays/specialization/pruning.ts';
import { rejectionChance } from '../../src/overlays/specialization/rejection.ts';
import { Specialization } from '../../src/overlays/specialization/specialization.ts';
import { mayHold } from '../../src/overlays/specialization/store-index.ts';
import { farSectors, neighbourhoodSize, Tables } from '../../src/overlays/specialization/tables.ts';
import { Trail } from '../../src/overlays/specialization/trail.ts';
import { bootHost } from '../../src/sim/experiments/host.ts';
import { specialization } from '../../src/sim/experiments/specialization/experiment.ts';
import { Station } from '../../src/sim/experiments/specialization/station.ts';
import { World } from '../../src/sim/world/world.ts';

const idAt = (point) => digitsOf(Math.floor(point * ringSize));
const profileAt = (point, more) => ({ ...unspecialized({ id: idAt(point), address: 'a' }), ...more });
const times = (count, run) => Array.from({ length: count }, (_, at) => run(at));

/** Nodes at these points, all connected. One whose `strain` is set is asked for `demand`, and has that load. */
function nodesAt(...points) {
  const world = new World({ seed: 1 });
  const stations = new Map();
  const nodes = points.map((point, index) => {
    const { runtime, self } = bootHost(world, index, idAt(point));
    const station = new Station(world, stations, self, 0);
    station.connected = () => nodes.map((node) => node.station.self).filter(({ id }) => id !== self.id);
    const node = { station, strain: 0, demand: point, files: new Set() };
    const gauges = { busyMs: () => 0, backlog: () => node.strain, ringNeighbours: () => [] };
    node.overlay = new Specialization(runtime, station, gauges);
    node.overlay.stores.push(() => [...node.files].map(pointOf));
    node.offers = node.overlay.trade({
      cached: () => [...node.files],
      has: (key) => node.files.has(key),
      collect: async (key) => void node.files.add(key),
    });
    runtime.tasks.every(100, () => node.strain > 0 && node.overlay.requested(node.demand));
    return node;
  });
  return { world, nodes };
}

test('1: a node starts with the whole space, and a specialist announces itself to whoever connects', async () => {
  const { world, nodes } = nodesAt(0.25, 0.75);
  const [busy, other] = nodes;
  expect(busy.overlay.profile).toMatchObject({ peak: 0.25, range: 1, load: 0 });
  const { connected } = busy.station;
  busy.station.connected = () => [];
  busy.strain = 1;
  await world.runFor(3000);
  const call = vi.spyOn(busy.station, 'call').mockReturnValue(new Promise(() => {}));
  expect(other.overlay.contacts.find(idAt(0.25))).toBeUndefined();
  busy.station.connected = connected;
  await world.runFor(300);
  call.mockRestore();
  expect(other.overlay.contacts.find(idAt(0.25)).profile.range).toBeLessThan(0.5);
});

test('2: the peak follows demand across zero, and the range narrows, holds, and widens toward overload', () => {
  const focus = new Focus(0.3);
  const steps = (count, load, demand = [], overloaded = undefined) =>
    times(count, () => {
      for (const point of demand) focus.requested(point);
      focus.step(load, () => overloaded);
    });
  steps(40, 0.1, [0.1, 0.35, 0.6, 0.85]);
  expect(focus).toMatchObject({ peak: 0.3, range: 1 });
  steps(40, 0.5, [0.99, 0.01]);
  expect(apart(focus.peak, 0)).toBeLessThan(0.001);
  steps(60, 0.9);
  steps(20, 0.55);
  expect(focus.range).toBe(minRange);
  steps(60, 0, [], 0.2);
  expect(focus.range).toBe(1);
  expect(apart(focus.peak, 0.2)).toBeLessThan(0.1);
});

test.each([
  ['work', { busyMs: 250 }],
  ['work that was refused', { busyMs: 125, offered: 999, refused: 500 }],
  ['late timers', { lateMs: 100 }],
  ['a slow link', { backlog: 1 }],
])('2: load is measured from %s', (_, { busyMs = 0, lateMs = 0, backlog = 0, offered = 0, refused = 0 }) => {
  let step = 0;
  const meter = new LoadMeter({ busyMs: () => step * busyMs, backlog: () => backlog });
  while (++step < 30) Object.assign(meter, { offered, refused }).sample(step * (250 + lateMs), 250);
  expect(meter.load).toBeCloseTo(1, 1);
});

test('3: a request goes to the faster specialist, and to a less specialized node when those are busy', () => {
  const world = new World({ seed: 1 });
  const contacts = new Contacts(world.clock);
  const [slow, fast, broad] = [
    contacts.hear(profileAt(0.5, { range: 0.1 }), 50),
    contacts.hear(profileAt(0.51, { range: 0.1 }), 5),
    contacts.hear(profileAt(0.9), 10),
  ];
  const trail = new Trail(0.5, world.random);
  trail.add([broad, slow, fast]);
  const chosen = () => new Set(times(30, () => trail.choose(0, [])));
  expect(chosen()).toEqual(new Set([fast]));
  contacts.hear({ ...fast.profile, load: 0.9, stamp: 1 });
  times(2, () => trail.adjust('crowded'));
  expect(chosen()).toContain(broad);
});

test('5: a swamped node is asked only for a key that it has lately served, until the news of its load is old', () => {
  const world = new World({ seed: 1 });
  const swamped = new Contacts(world.clock).hear(profileAt(0.5, { load: 1.5 }));
  const trail = new Trail(0.5, world.random);
  trail.add([swamped]);
  expect(trail.choose(0, [])).toBeUndefined();
  trail.servedBy(swamped, 0);
  expect([100, 2500, 3500].map((now) => trail.choose(now, []))).toEqual([swamped, undefined, swamped]);
});

test('4 and 5: rejection rises with load and distance, and spares stored keys longest and sisters always', () => {
  const chance = (load, point, isStored = false, isFromSister = false) =>
    rejectionChance({ peak: 0.5, range: 0.1, load }, { point, isStored, isFromSister });
  const rising = [
    chance(0.3, 0),
    chance(0.7, 0.52),
    chance(0.7, 0.6),
    chance(0.7, 0.9),
    chance(0.9, 0.9),
    chance(1, 0.5),
  ];
  expect(rising).toEqual([...new Set(rising)].sort());
  expect([rising[0], rising.at(-1)]).toEqual([0, 1]);
  expect([chance(1, 0, true), chance(2, 0, true), chance(2, 0, true, true)]).toEqual([0, 0.5, 0]);
});

test("5: sisters keep an index of each other's stores, and referrals point left and right", async () => {
  const { world, nodes } = nodesAt(0.5, 0.52, 0.45, 0.1);
  const [one, sister] = nodes;
  for (const node of [one, sister]) Object.assign(node, { strain: 0.8, demand: 0.51 });
  sister.files.add(idAt(0.51));
  await world.runFor(6000);
  const { index } = one.overlay.contacts.find(idAt(0.52));
  expect([mayHold(index, 0.51), mayHold(index, 0.5123)]).toEqual([true, false]);
  expect(one.overlay.contacts.find(idAt(0.45)).index).toBeUndefined();
  const sides = one.overlay.referrals(0.4, 2).map(({ profile }) => Math.sign(offset(0.4, profile.peak)));
  expect(new Set(sides)).toEqual(new Set([-1, 1]));
});

test('6: an idle node offers keys outside its range, and a busy specialist notes them and collects them later', async () => {
  const { world, nodes } = nodesAt(0.1, 0.6);
  const [giver, taker] = nodes;
  const [had, wanted, postponed] = ['a', 'b', 'c'].map((name) => idAt(0.6) + name);
  for (const node of nodes) node.strain = 1;
  await world.runFor(12_000);
  giver.files.add(postponed);
  giver.strain = 0.3;
  await world.runFor(3000);
  expect(taker.offers.holderOf(postponed).id).toBe(idAt(0.1));
  expect(taker.files.size).toBe(0);
  taker.strain = 0.3;
  await world.runFor(3000);
  expect([...taker.files]).toEqual([postponed]);
  const call = vi.spyOn(giver.station, 'call');
  taker.files.add(had);
  giver.files.add(had).add(wanted);
  await world.runFor(1500);
  const answers = await world.run(Promise.all(call.mock.results.map(({ value }) => value)));
  expect(answers.filter((answer) => typeof answer === 'string')).toEqual(['have', 'want']);
  expect(taker.files).toContain(wanted);
});

test('7: the keys furthest from the peak go first, the short way round', () => {
  expect(furthestFirst(0.95, [0.05, 0.9, 0.5, 0.7], (point) => point)).toEqual([0.5, 0.7, 0.05, 0.9]);
});

test('8: the tables hold the whole neighbourhood and one node for each far sector, with passed-on estimates', () => {
  const contacts = new Contacts(new World({ seed: 1 }).clock);
  const tables = new Tables('self');
  tables.consider(contacts.hearAll(times(256, (at) => ({ profile: profileAt(at / 256), estimateMs: 7 }))));
  tables.arrange(0.5, 0);
  expect(tables.neighbourhood.filter(({ profile }) => apart(profile.peak, 0.5) <= 0.125)).toHaveLength(
    neighbourhoodSize,
  );
  const sectors = new Set(tables.all.map(({ profile }) => Math.floor(profile.peak * farSectors)));
  expect(sectors.size).toBe(farSectors);
  expect(tables.far.length).toBeLessThan(farSectors);
  expect(tables.ranked(0.5)[0].referral).toMatchObject({ profile: { peak: 0.5 }, estimateMs: 7 });
});

test('10: an unloaded node accepts everything and sends nothing, and so does one whose load has passed', async () => {
  const { world, nodes } = nodesAt(0.1, 0.6);
  const [node] = nodes;
  const sent = nodes.flatMap(({ station }) => [vi.spyOn(station, 'call'), vi.spyOn(station, 'notify')]);
  const messages = () => sent.flatMap(({ mock }) => mock.calls).length;
  node.strain = 0.3;
  await world.runFor(5000);
  expect(times(50, (at) => node.overlay.admit(at / 50, false, { id: '' }))).not.toContain(false);
  expect(messages()).toBe(0);
  node.strain = 1;
  await world.runFor(10_000);
  node.strain = 0;
  await world.runFor(20_000);
  const before = messages();
  await world.runFor(20_000);
  expect([before > 0, messages() - before]).toEqual([true, 0]);
  expect(nodes[1].overlay.contacts.find(idAt(0.1)).profile.range).toBe(1);
});

test('the experiment shows a flash crowd spreading over a small mesh, with no stale read', async () => {
  const settings = { seed: 1, nodes: 12, capacity: 50, trace: [], scenarios: ['flash'] };
  const { fields } = await specialization.run(settings, () => {});
  expect(fields.goodput).toBeGreaterThan(3 * fields.goodputOff);
  expect(fields.goodputOff).toBeGreaterThan(0);
  expect(fields.stale).toBe(0);
});
