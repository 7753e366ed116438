import { expect, test, vi } from 'vitest';
import { chooseHolders, evictionOrder } from '../../src/files/policy.ts';
import { pointOf } from '../../src/overlays/specialization/profile.ts';
import { bytesOf, fileMesh, same } from '../files/mesh.ts';

const slowLink = (node) => vi.spyOn(node.rpc, 'queuedBytes', 'get').mockReturnValue(2 ** 23);

/** Keeps a node asked and busy until it is a specialist at the point. */
async function specialize(mesh, node, point, load = 0.9) {
  const link = slowLink(node);
  node.runtime.tasks.every(100, () => node.specialization.requested(point));
  await mesh.runFor(4000);
  link.mockReturnValue(load * 2 ** 22);
  await mesh.runFor(2000);
}

test('a crowd on an overloaded holder makes other nodes take copies, and one reader does not', async () => {
  const mesh = await fileMesh({});
  const bytes = bytesOf(0.1);
  const { id } = await mesh.addFile(mesh.node(0), bytes, { copies: 1 });
  slowLink(mesh.node(mesh.pinned(id)[0]));
  const readers = [await mesh.client(), await mesh.client(), await mesh.client()];
  const read = async (by) => {
    for (let turn = 0; turn < 15; turn++) {
      same(await mesh.readFile(by[turn % by.length], id), bytes);
      await mesh.runFor(200);
    }
  };
  await read(readers.slice(0, 1));
  expect(mesh.having(id)).toHaveLength(1);
  await read(readers);
  expect(mesh.having(id).length).toBeGreaterThan(1);
  expect(mesh.pinned(id)).toHaveLength(1);
});

test('9: a new copy goes to a specialist, and past one that is busy', async () => {
  const mesh = await fileMesh({ nodes: 6 });
  const bytes = bytesOf(0.01);
  const { id } = await mesh.addFile(mesh.node(0), bytes, { copies: 3 });
  const [usual] = mesh.pinned(id).filter((index) => index !== 0);
  const specialist = mesh.indexes().find((index) => !mesh.having(id).includes(index));
  await mesh.run(mesh.node(0).files.remove(id));
  await specialize(mesh, mesh.node(specialist), pointOf(id), 0.55);
  await specialize(mesh, mesh.node(usual), pointOf(id));
  await mesh.addFile(mesh.node(0), bytes, { copies: 3 });
  expect(mesh.pinned(id)).toContain(specialist);
  expect(mesh.pinned(id)).not.toContain(usual);
});

test('6: a cached file goes to its specialist once the node that has it is idle', async () => {
  const mesh = await fileMesh({});
  const { id } = await mesh.addFile(mesh.node(0), bytesOf(0.01), { copies: 1 });
  const [giver, taker] = mesh.indexes().filter((index) => !mesh.having(id).includes(index));
  await specialize(mesh, mesh.node(taker), pointOf(id), 0.55);
  await mesh.readFile(mesh.node(giver), id);
  await specialize(mesh, mesh.node(giver), (pointOf(id) + 0.5) % 1, 0.3);
  expect(mesh.having(id)).not.toContain(taker);
  slowLink(mesh.node(taker)).mockReturnValue(0);
  await mesh.until(() => mesh.having(id).includes(taker), true, 5000);
});

test('7 and 9: a specialist evicts the furthest file first, and zones come before specialists', () => {
  const cached = ['1', '8', '6'].map((digit, usedAt) => ({ id: digit.padEnd(13, '0'), usedAt: -usedAt }));
  const order = (range) => evictionOrder(cached, { peak: 0.5, range, load: 0 }).map(({ id }) => id[0]);
  expect([order(0.1), order(1)]).toEqual([[...'168'], [...'681']]);
  const candidates = [
    { id: 'a', zone: 'x', fit: 'specialist' },
    { id: 'b', zone: 'x', fit: 'specialist' },
    { id: 'c', zone: 'y', fit: 'busy' },
  ];
  expect(chooseHolders('f', 2, candidates).map(({ zone }) => zone)).toEqual(['x', 'y']);
});
