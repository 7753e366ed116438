import type { VNode } from 'preact';
import type { BucketStep } from '../views.ts';
import { colourOf } from './member.tsx';

const width = 400;
const baseline = 50;

/** Keys are in the order of their UTF-8 bytes. */
const bytesOf = ({ start }: BucketStep): string => String.fromCharCode(...new TextEncoder().encode(start));

/** The buckets that a search asked, in the order of their keys. Dots stand for those that it skipped. */
export function Chain({ buckets }: { buckets: BucketStep[] }): VNode {
  const slots = buckets
    .toSorted((a, b) => (bytesOf(a) < bytesOf(b) ? -1 : 1))
    .flatMap((bucket, at, all) => (bucket.end === all[at + 1]?.start ? [bucket] : [bucket, undefined]));
  const xAt = (slot: number): number => (width * (slot + 0.5)) / slots.length;
  const xs = buckets.map((bucket) => xAt(slots.indexOf(bucket)));
  const half = Math.min(15, (0.44 * width) / slots.length);
  const link = (from: number, to: number): string =>
    `M${from + 3} ${baseline - 15}Q${(from + to) / 2} ${baseline - 30 - Math.min(40, Math.abs(to - from) / 2)} ${to - 4} ${baseline - 17}`;
  return (
    <svg class="chain" viewBox={`0 0 ${width} 64`} role="img" aria-label="The buckets that were asked, in key order">
      {slots.map(
        (bucket, slot) => !bucket && <path key={slot} class="skipped" d={`M${xAt(slot) - 6} ${baseline}h13`} />,
      )}
      {xs.slice(1).map((x, at) => (
        <g key={at} class="hop">
          <path d={link(xs[at] as number, x)} marker-end="url(#arrow)" />
        </g>
      ))}
      {buckets.map(({ leader }, at) => (
        <g
          key={at}
          class={`dot ${leader ? colourOf(leader.id) : 'unreachable'}`}
          transform={`translate(${xs[at]} ${baseline})`}
        >
          <rect x={-half} y="-12" width={2 * half} height="24" rx="5" />
          <text>{at + 2}</text>
        </g>
      ))}
    </svg>
  );
}
