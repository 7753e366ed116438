// Only type-checked, against the built declarations, as in a user's project.
import { type Call, connect, createNode, perKey, type WeftnetClient, type WeftnetNode } from 'weftnet';
import { createTestnet } from 'weftnet/testnet';

/** Unlike an assignment, it tells `any` from every other type. */
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): { is<Wanted>(proof: Same<Actual, Wanted>): void };

const linesOf = perKey(async ({ key }) => [key]);

const handlers = {
  say: async (call: Call, line: { text: string }) => (await linesOf(call)).push(line.text),
  name: ({ key }: Call) => key,
  page: (_: Call, from?: number) => [from ?? 0],
  async ping() {},
};

const node = await createNode({ handlers });
const client = await connect<typeof handlers>();
const member = (await createTestnet({ size: 1, handlers })).nodes[0];
typeOf(node).is<WeftnetNode<typeof handlers>>(true);
typeOf(member).is<WeftnetNode<typeof handlers>>(true);
typeOf(client).is<WeftnetClient<typeof handlers>>(true);

for (const caller of [node, client, member]) {
  typeOf(await caller.call('a', 'say', { text: 'hello' }, { timeoutMs: 1 })).is<number>(true);
  typeOf(await caller.call('a', 'name')).is<string>(true);
  typeOf(await caller.call('a', 'name', undefined, { timeoutMs: 1 })).is<string>(true);
  typeOf(await caller.call('a', 'page')).is<number[]>(true);
  typeOf(await caller.call('a', 'page', 2)).is<number[]>(true);
  typeOf(await caller.call('a', 'ping')).is<void>(true);
  // @ts-expect-error: no such handler
  await caller.call('a', 'shout');
  // @ts-expect-error: the argument is missing
  await caller.call('a', 'say');
  // @ts-expect-error: the argument has another shape
  await caller.call('a', 'say', { text: 1 });
  // @ts-expect-error: the optional argument has another type
  await caller.call('a', 'page', 'two');
  // @ts-expect-error: it takes no argument
  await caller.call('a', 'name', 1);
}

// Written in place, a handler needs no annotation for its call.
const inline = await createNode({ handlers: { double: ({ fence }, n: number) => 2 * n + fence } });
typeOf(await inline.call('a', 'double', 1)).is<number>(true);
// @ts-expect-error: the argument has another type
await inline.call('a', 'double', 'one');

// @ts-expect-error: a call carries one argument
await createNode({ handlers: { add: (_: Call, a: number, b: number) => a + b } });

typeOf(await (await connect()).call('a', 'anything', 1)).is<unknown>(true);

// Code that takes any node takes one with handlers too.
export const plain: [WeftnetNode, WeftnetClient] = [node, client];
