import { describe, expect, test } from 'vitest';
import { never, record, serve, sides } from './sides.ts';

describe.each(sides)('the %s transport', (_name, makeSide) => {
  async function connected() {
    const side = makeSide();
    const [server, client] = [side.process(), side.process()];
    const served = await serve(server.transport, `${server.host}:0`);
    const [near, far] = await side.run(served.dial(client.transport));
    return { ...side, server, client, served, near, far };
  }

  test('carries bytes both ways in order', async () => {
    const { run, near, far, client, server } = await connected();
    const [atNear, atFar] = [record(near), record(far)];
    const pieces = Array.from({ length: 300 }, (_, index) => `<${index}>`);
    for (const piece of pieces) near.write(new TextEncoder().encode(piece));
    far.write(Buffer.from('back'));
    await run(Promise.all([atFar.untilBytes(pieces.join('').length), atNear.untilBytes(4)]));
    expect([atFar.text(), atNear.text()]).toEqual([pieces.join(''), 'back']);
    expect([near.localHost, far.localHost]).toEqual([client.host, server.host]);
  });

  test('keeps what came before attach, the close too, and never calls the sink from inside attach', async () => {
    const { run, near, far, served, client } = await connected();
    near.write(Buffer.from('last words'));
    near.close();
    await run(served.dial(client.transport));
    const heard = record(far);
    expect(heard.events).toEqual([]);
    await run(heard.until('closed'));
    expect(heard.text()).toBe('last words');
  });

  test('tells only the other side of a close, and once', async () => {
    const { run, near, far, served, client } = await connected();
    const [atNear, atFar] = [record(near), record(far)];
    far.write(Buffer.from('too late'));
    near.close();
    near.close();
    near.write(Buffer.from('after the close'));
    await run(atFar.until('closed'));
    far.write(Buffer.from('into the void'));
    await run(served.dial(client.transport));
    expect([atNear.events, atFar.events]).toEqual([[], ['closed']]);
  });

  test('asks a fast writer to wait, then says when there is room', async () => {
    const { run, near, far } = await connected();
    const atNear = record(near);
    let writes = 1;
    while (near.write(Buffer.alloc(65_536, writes)) && writes < 1000) writes++;
    expect(writes).toBeLessThan(1000);
    const atFar = record(far);
    await run(Promise.all([atNear.until('drain'), atFar.untilBytes(writes * 65_536)]));
    expect(atFar.bytes().at(-1)).toBe(writes % 256);
    expect(near.write(Buffer.from('more'))).toBe(true);
  });

  test('refuses another secret as UNAUTHORIZED, and accepts nothing', async () => {
    const { run, process, served } = await connected();
    const attempt = process('another secret that is just as long').transport.connect(served.address, never);
    await expect(run(attempt)).rejects.toMatchObject({
      code: 'UNAUTHORIZED',
      message: expect.stringContaining('secret'),
    });
    expect(served.accepted).toHaveLength(1);
  });

  test('a closed listener frees its port and leaves its connections alone', async () => {
    const { run, near, far, served, client, server } = await connected();
    await served.listener.close();
    const refused = run(client.transport.connect(served.address, never));
    await expect(refused).rejects.toMatchObject({ code: 'UNAVAILABLE', message: expect.stringContaining('refused') });
    const heard = record(far);
    near.write(Buffer.from('still here'));
    await run(heard.untilBytes(10));
    expect((await serve(server.transport, served.address)).address).toBe(served.address);
  });

  test('says why it cannot listen', async () => {
    const { served, server } = await connected();
    const failure = (words) => ({ code: 'INVALID_ARGUMENT', message: expect.stringContaining(words) });
    await expect(serve(server.transport, served.address)).rejects.toMatchObject(failure('in use'));
    await expect(serve(server.transport, '203.0.113.9:0')).rejects.toMatchObject(failure('not an address of this'));
    await expect(serve(server.transport, 'no such:address')).rejects.toMatchObject(failure('not an address'));
  });

  test('gives up a connect when its signal aborts', async () => {
    const { run, served, client } = await connected();
    const controller = new AbortController();
    const during = client.transport.connect(served.address, controller.signal);
    controller.abort();
    await expect(run(during)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
    const before = client.transport.connect(served.address, controller.signal);
    await expect(run(before)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  });

  test('resolves an address to itself, and nonsense to nothing', async () => {
    const { transport, host } = makeSide().process();
    expect(await transport.resolve(`${host}:81`)).toEqual([`${host}:81`]);
    expect(await transport.resolve('[::1]')).toEqual(['[::1]:7946']);
    expect(await transport.resolve('not an address')).toEqual([]);
  });
});
