import type { Peer } from '../../core/ids.ts';
import type { BucketStep, ChordTrace, SkipGraphTrace, TapestryTrace, Trace } from '../views.ts';

/** One line of a route's story, and one arrow on the ring. */
export interface Step {
  readonly at: Peer | undefined;
  /** Who sent the message. Left out for the node that was asked. */
  readonly from?: Peer;
  readonly note: string;
  /** It follows the lookup, and is no hop of it. */
  readonly isAfter?: boolean;
}

function chordSteps({ path, owner }: ChordTrace): Step[] {
  const steps = path.map((at, index): Step => {
    const onward = index === 0 ? 'Starts the lookup.' : 'Passes it on.';
    const note = index === path.length - 1 ? 'Is the key’s successor, and knows who holds its shard.' : onward;
    return { at, from: path[index - 1], note };
  });
  const note = owner ? 'Leads that shard. Later requests come straight here.' : 'That shard has no leader now.';
  return [...steps, { at: owner, from: path[0], note, isAfter: true }];
}

function tapestrySteps({ digits, path, holder }: TapestryTrace): Step[] {
  const end = holder ? 'Has a pointer to a copy.' : 'Is the root, and knows of no publisher.';
  const steps = path.map((at, index): Step => {
    const onward = `Has no pointer, and routes on towards …${digits.slice(-4)}.`;
    return {
      at,
      from: path[index - 1],
      note: `Its id ends in …${at.id.slice(-4)}. ${index === path.length - 1 ? end : onward}`,
    };
  });
  return holder
    ? [...steps, { at: holder, from: path.at(-1), note: 'Confirms that it has it.', isAfter: true }]
    : steps;
}

function rangeOf({ start, end }: BucketStep): string {
  if (end === undefined) return start ? `the keys from “${start}” on` : 'all the keys';
  return start ? `“${start}” up to “${end}”` : `the keys below “${end}”`;
}

function skipGraphSteps({ buckets }: SkipGraphTrace, self: Peer): Step[] {
  const steps = buckets.map((bucket, index): Step => {
    const outcome = index === buckets.length - 1 ? ' The key belongs here.' : '';
    const note = bucket.leader
      ? `Holds ${rangeOf(bucket)}.${outcome}`
      : `The bucket at “${bucket.start}” did not answer.`;
    return { at: bucket.leader, from: self, note };
  });
  return [{ at: self, note: 'Asks the first bucket, and follows its links.' }, ...steps];
}

export function stepsOf(trace: Trace, self: Peer): Step[] {
  if (trace.overlay === 'chord') return chordSteps(trace);
  return trace.overlay === 'tapestry' ? tapestrySteps(trace) : skipGraphSteps(trace, self);
}
