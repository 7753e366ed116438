import { unanswered } from '../../core/errors.ts';
import type { Tasks } from '../../core/tasks.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { LoanOffice } from './loans.ts';
import { loanMs, recallMethod } from './protocol.ts';

/** Keeps a recall of long keys well inside a frame. */
const keysPerRecall = 1024;

export function loanOffice(tasks: Tasks, rpc: Pick<Rpc, 'call'>): LoanOffice {
  return {
    count: 0,
    recall(holder, keys, returned) {
      const calls: Promise<unknown>[] = [];
      for (let at = 0; at < keys.length; at += keysPerRecall)
        calls.push(rpc.call(holder, recallMethod, keys.slice(at, at + keysPerRecall), loanMs));
      Promise.all(calls).then(() => tasks.spawn(returned), unanswered);
    },
  };
}
