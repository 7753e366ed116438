import type { VNode } from 'preact';
import type { Peer } from '../../core/ids.ts';

const colourCount = 10;
const seen: string[] = [];

/** A class. Members take colours in the order in which they were first seen, so none changes when another joins. */
export function colourOf(id: string): string {
  if (!seen.includes(id)) seen.push(id);
  return `colour-${seen.indexOf(id) % colourCount}`;
}

/** The first digits of an id, which are also its place on the ring. */
export const initialsOf = (id: string): string => id.slice(0, 2);

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export interface Focus {
  /** The member under the pointer. */
  focus: string | undefined;
  onFocus(id: string | undefined): void;
}

export function Name({ peer }: { peer: Peer }): VNode {
  return (
    <span class="name">
      <span class={`badge ${colourOf(peer.id)}`} title={peer.id}>
        {initialsOf(peer.id)}
      </span>
      {peer.address}
    </span>
  );
}
