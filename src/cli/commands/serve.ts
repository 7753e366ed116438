import { type Command, Option } from 'commander';
import type { Logger } from '../../core/ports.ts';
import type { Listener } from '../../http/listener.ts';
import { createNode } from '../../node/create.ts';
import type { NodeOptions, WeftnetNode } from '../../node/types.ts';
import { sizeBytes } from '../bytes.ts';
import { nodeFailure } from '../exit.ts';
import { connectOptions, type MeshFlags, meshCommand, wholeNumber } from '../flags.ts';
import { printResult } from '../output.ts';
import { stopped, stopSignal } from '../signals.ts';

interface ServeFlags extends MeshFlags, Pick<NodeOptions, 'listen' | 'advertise' | 'expect' | 'local'> {
  dataDir?: string;
  inMemory?: boolean;
  fileQuota?: number;
  drainOnExit?: boolean;
  http?: string;
  logLevel: string;
}

async function start(flags: ServeFlags, logger: Logger, signal: AbortSignal): Promise<WeftnetNode | undefined> {
  const { listen, advertise, expect, local } = flags;
  try {
    return await createNode({
      ...connectOptions(flags),
      ...{ listen, advertise, expect, local, logger, signal },
      fileQuotaBytes: flags.fileQuota,
      dataDir: flags.inMemory ? null : flags.dataDir,
    });
  } catch (error) {
    if (!signal.aborted) throw error;
    logger.info({ signal: signal.reason }, 'Stopped while starting');
    return undefined;
  }
}

async function openHttp(listen: string, logger: Logger): Promise<Listener> {
  const http = await (await import('../../http/listener.ts')).Listener.open({ listen });
  logger.info({ http: http.address }, 'Listening for HTTP');
  return http;
}

async function serve(flags: ServeFlags): Promise<void> {
  const signal = stopSignal();
  const { pino } = await import('pino');
  const logger = pino({ level: flags.logLevel }, process.stderr);
  const http = flags.http ? await openHttp(flags.http, logger) : undefined;
  let node: WeftnetNode | undefined;
  try {
    node = await start(flags, logger, signal);
    if (!node) return;
    await http?.attach(node);
    const { id, address } = node;
    const page = http ? ` Its status page is at http://${http.address}/, and "weftnet token" prints the token.` : '';
    await printResult(
      flags,
      { event: 'ready', id, address, http: http?.address },
      `Node ${id} is serving at ${address}.${page}`,
    );
    await Promise.race([node.closed, stopped(signal)]);
    if (signal.aborted) {
      logger.info({ signal: signal.reason }, flags.drainOnExit ? 'Draining before exit' : 'Handing over before exit');
      if (flags.drainOnExit) await node.drain({ timeoutMs: flags.timeout });
    }
  } finally {
    await http?.close();
    await node?.close();
  }
  const cause = await node.closed;
  if (cause) throw nodeFailure(cause);
}

export const command: Command = meshCommand(
  'serve',
  'Run one node until it is stopped',
  [
    'weftnet serve --secret-file mesh.secret',
    'weftnet serve --listen 0.0.0.0:7946 --seeds app-1:7946,app-2:7946,app-3:7946',
    'weftnet serve --listen 0.0.0.0:7946 --seeds app:7946 --expect 3 --zone eu-west-1a',
  ],
  'no limit to start, 10s to drain',
)
  .option('--listen <address>', 'host:port; port 0 picks a free one (default: 127.0.0.1:7946)')
  .option('--advertise <address>', 'where other nodes reach this one (default: found from --listen)')
  .option('--expect <count>', 'how many empty nodes found the mesh together', wholeNumber)
  .option('--data-dir <path>', 'where the data is kept (default: ./weftnet-data)')
  .addOption(new Option('--in-memory', 'keep nothing on disk').conflicts('dataDir'))
  .option('--local', 'take a free subfolder and port, and find siblings by the folder')
  .option('--zone <zone>', 'copies are spread over zones')
  .option('--file-quota <size>', 'the most that copies of files may take, such as 500MB or 20GiB', sizeBytes)
  .addOption(
    new Option('--http <address>', 'host:port for the HTTP API, probes, metrics and status page').env('WEFTNET_HTTP'),
  )
  .option('--drain-on-exit', 'when stopped, move all data away and leave for good')
  .addOption(
    new Option('--log-level <level>', 'of the JSON logs on standard error')
      .choices(['debug', 'info', 'warn', 'error', 'silent'])
      .default('info'),
  )
  .action(serve);
