import { abortable } from '../core/abort.ts';
import { messageOf, WeftnetError } from '../core/errors.ts';
import type { Logger } from '../core/ports.ts';
import { type Runtime, Tasks } from '../core/tasks.ts';
import type { ClientPorts, ClientSettings } from './settings.ts';

/** One life of a node or a client, from the start of its start-up until all that it held is released. */
export class Lifetime {
  readonly runtime: Runtime;
  /** Resolves to the error that ended it, if one did. */
  readonly ended: Promise<Error | undefined>;
  private readonly releases: (() => Promise<void>)[] = [];
  private report: (error: Error | undefined) => void = () => {};
  private waitingFor = '';
  private readonly bornAt: number;

  constructor(
    private readonly settings: ClientSettings,
    { clock, random }: ClientPorts,
  ) {
    const logger: Logger = settings.logger;
    const tasks = new Tasks(clock, random, (error) => {
      logger.error({ err: error }, 'Weftnet stopped');
      this.end(error instanceof Error ? error : new Error(String(error)));
    });
    this.bornAt = clock.now();
    this.runtime = { clock, random, logger, tasks };
    this.ended = new Promise((resolve) => {
      this.report = resolve;
    });
  }

  /** Released last to first when the life ends, or now if it has. */
  hold(release: () => Promise<void>): void {
    if (this.runtime.tasks.stopped) release().catch(() => {});
    else this.releases.unshift(release);
  }

  end(error?: Error): Promise<Error | undefined> {
    const { tasks, logger } = this.runtime;
    if (tasks.stopped) return this.ended;
    const code = error instanceof WeftnetError && error.code === 'STORAGE' ? 'STORAGE' : 'CLOSED';
    tasks.stop(error && new WeftnetError(code, `This node has stopped: ${messageOf(error)}`, { cause: error }));
    void (async () => {
      for (const release of this.releases) await release().catch((err) => logger.warn({ err }, 'Could not close'));
      this.report(error);
    })();
    return this.ended;
  }

  readonly waiting = (reason: string): void => {
    if (reason === this.waitingFor || this.runtime.tasks.stopped) return;
    this.waitingFor = reason;
    this.runtime.logger.info({}, reason);
    this.settings.onWaiting?.(reason);
  };

  /** Ends the life if start-up fails, is aborted, or outlasts its time. A start-up in stages has one time for all. */
  async startUp<T>(timeoutMs: number | undefined, start: () => Promise<T>): Promise<T> {
    const { clock, tasks } = this.runtime;
    const timer =
      timeoutMs === undefined || timeoutMs === Number.POSITIVE_INFINITY
        ? undefined
        : tasks.after(this.bornAt + timeoutMs - clock.now(), () => {
            const why = this.waitingFor || 'No seed has answered.';
            this.end(new WeftnetError('UNAVAILABLE', `Gave up after ${timeoutMs} ms. ${why}`));
          });
    try {
      return await abortable(abortable(start(), tasks.signal), this.settings.signal);
    } catch (error) {
      throw (await this.end()) ?? error;
    } finally {
      timer?.cancel();
    }
  }
}
