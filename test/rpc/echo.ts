import { bytes, nothing, string, uint } from '../../src/core/codec.ts';
import { method, notice } from '../../src/rpc/messages.ts';
import { World, type WorldOptions } from '../../src/sim/world/world.ts';
import { bootStation } from './station.ts';

export const echo = method(900, 'test.echo', string, string);
export const hang = method(901, 'test.hang', nothing, nothing);
export const upload = method(902, 'test.upload', bytes, uint, 'bulk');
export const urgent = method(903, 'test.urgent', nothing, nothing, 'control');
export const remark = notice(904, 'test.remark', string);

/** A station that serves the messages above, and lists what it has handled. */
export async function bootServer(world: World, host: string, identity = {}) {
  const station = await bootStation(world, host, identity);
  const handled: string[] = [];
  const { rpc } = station;
  rpc.handle(echo, (text) => {
    handled.push(text);
    return text;
  });
  rpc.handle(hang, () => new Promise(() => {}));
  rpc.handle(upload, (data) => {
    handled.push('upload');
    return data.length;
  });
  rpc.handle(urgent, () => void handled.push('urgent'));
  rpc.on(remark, (text) => handled.push(text));
  return { ...station, handled };
}

export async function servers(options: Partial<WorldOptions> = {}) {
  const world = new World({ seed: 1, ...options });
  const [a, b, c] = await Promise.all(['a', 'b', 'c'].map((host) => bootServer(world, host)));
  /** The answer, or the code of the error. */
  const outcome = (call: Promise<unknown>) => world.run(call.catch((error) => error.code));
  return { world, a, b, c, outcome };
}
