import type { Machine } from '../world/machine.ts';
import type { Cluster, Member } from './cluster.ts';
import type { Dice } from './dice.ts';

/** What a fault works with. */
export interface Stage {
  readonly cluster: Cluster;
  readonly dice: Dice;
  /** Those of the nodes and of the clients. */
  machines(): Machine[];
  /** Counts the fault as having struck, and puts it on the timeline. */
  note(detail: string): void;
  /** Waits a random time within these bounds, or until the faults end. */
  hold(leastMs: number, mostMs: number): Promise<void>;
  /** Waits until the node has just sent this notice, or until the faults end. */
  afterSending(member: Member, notice: object): Promise<void>;
}

/** Strikes, waits, and undoes what can be undone. Several run at once. */
export type Fault = (stage: Stage) => Promise<void>;

type NodeFault = (stage: Stage, member: Member, machine: Machine) => Promise<void>;

/** A fault that has one node's process to itself. It does nothing if all are taken. */
export function onOneNode(strike: NodeFault, isFit = (_: Member): boolean => true): Fault {
  return async (stage) => {
    const free = [...stage.cluster.members].filter((member) => !member.isTaken && isFit(member));
    if (free.length === 0) return;
    const member = stage.dice.pick(free);
    member.isTaken = true;
    await strike(stage, member, stage.cluster.machine(member));
    member.isTaken = false;
  };
}

/** For a fault that ends the process, and counts on the disk to bring the node back. */
export function onDurableNode(strike: NodeFault): Fault {
  return onOneNode(strike, ({ isMemoryOnly }) => !isMemoryOnly);
}
