import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { command } from '../systems/weftnet.js';

const callerScript = new URL('caller.js', import.meta.url).href;

function callerOn(site) {
  const worker = site.worker('caller');
  return (name, settings) => worker('run', { script: callerScript, name, settings }, 3_600_000);
}

/** Node processes, the first with HTTP, and one more process that calls them. */
export class Mesh {
  servers = [];

  /** With `embedded`, the caller's process is one of the nodes. */
  static async start(site, { nodes = 3, embedded = false }) {
    const mesh = new Mesh();
    const [http, ...seeds] = await site.addresses(nodes + 1);
    const [secret, token] = [0, 1].map(() => randomBytes(32).toString('hex'));
    const node = embedded ? { listen: seeds.at(-1), dataDir: site.folder('embedded') } : undefined;
    Object.assign(mesh, { site, seeds, env: { WEFTNET_SECRET: secret, WEFTNET_HTTP_TOKEN: token } });
    mesh.call = callerOn(site);
    const served = embedded ? seeds.slice(0, -1) : seeds;
    await Promise.all([
      ...served.map((address, n) => mesh.serve(address, n === 0 ? ['--http', http] : [])),
      mesh.call('open', { seeds, secret, token, http, node }),
    ]);
    return mesh;
  }

  async serve(address, flags = []) {
    const label = `node-${address.split(':')[1]}`;
    const own = ['--listen', address, '--seeds', this.seeds.join(), '--data-dir', this.site.folder(label), ...flags];
    const ready = /"event":"ready"/;
    this.servers.push(
      await this.site.nodeServer(label, [command, 'serve', '--json', ...own], { ready, env: this.env }),
    );
  }

  /** A client in a process of its own. */
  async secondCaller() {
    const call = callerOn(this.site);
    await call('open', { seeds: this.seeds, secret: this.env.WEFTNET_SECRET });
    return call;
  }

  /** Kills a server, and starts an empty one. */
  async replaceServer() {
    await this.site.kill(this.servers.pop());
    await this.serve((await this.site.addresses(1))[0]);
  }

  /** The most that any server has had resident. */
  get peakMB() {
    const peakOf = ({ pid }) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
    return Math.max(...this.servers.map(peakOf)) * 1.024e-3;
  }
}
