// A Yjs document that lives on its key's owner, and survives that owner's death.
// Run it: node examples/shared-document.js
import { connect, perKey } from 'weftnet';
import { createTestnet } from 'weftnet/testnet';
import * as Y from 'yjs';

const documentOf = perKey(async ({ key, fence, node }) => {
  const document = new Y.Doc();
  // Reading with the fence shuts out the previous owner, should it still be running.
  const saved = await node.store('documents').get(key, { fence });
  if (saved) Y.applyUpdate(document, saved);
  return document;
});

const handlers = {
  /** Takes an editor's changes, and gives back those that it lacks once all are saved. */
  async sync(call, { changes, has }) {
    const document = await documentOf(call);
    Y.applyUpdate(document, changes);
    // Unlike puts, updates of one key take turns, so an older state never overwrites a newer one.
    const save = () => Y.encodeStateAsUpdate(document);
    return Y.diffUpdate(await call.node.store('documents').update(call.key, save, { fence: call.fence }), has);
  },
};

async function sync(client, key, copy) {
  const request = { changes: Y.encodeStateAsUpdate(copy), has: Y.encodeStateVector(copy) };
  const send = () => client.call(key, 'sync', request);
  // Weftnet never runs a call twice, but a Yjs update is harmless to repeat.
  Y.applyUpdate(
    copy,
    await send().catch((error) => (error.code === 'OUTCOME_UNKNOWN' ? send() : Promise.reject(error))),
  );
}

// In production, each process has one node, from createNode({ handlers }).
const net = await createTestnet({ size: 3, handlers });
const client = await connect({ secret: net.secret, seeds: net.nodes.map(({ address }) => address) });
const [first, second] = [new Y.Doc(), new Y.Doc()];

first.getText().insert(0, 'Written before the crash.');
await sync(client, 'notes', first);
const { owner } = await client.lookup('notes');
console.log(`Crashing the owner, ${owner.address}`);
await net.crash(owner);

await sync(client, 'notes', second);
console.log(`A new editor reads: ${second.getText()}`);
second.getText().insert(second.getText().length, ' And after it.');
await sync(client, 'notes', second);
await sync(client, 'notes', first);
console.log(`The first editor reads: ${first.getText()}`);

await client.close();
await net.close();
