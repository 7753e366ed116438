import type { VNode } from 'preact';
import type { Overview, Trace } from '../views.ts';
import { arc, chordRadius, dotRadius, hop, type Point, placeMembers, pointAt } from './geometry.ts';
import { colourOf, type Focus, initialsOf, percent } from './member.tsx';
import { type Step, stepsOf } from './steps.ts';

const bandRadius = 216;
const shortRadius = 234;
/** The part of a shard's arc that is left out, so that neighbours with one leader can be told apart. */
const seam = 0.0007;

const moveTo = ({ x, y }: Point): string => `translate(${x} ${y})`;

function Band({ overview: { shards }, focus }: { overview: Overview; focus: string | undefined }): VNode {
  const gaps = [0, ...shards.map(({ end }) => end)].map((start, at) => ({ start, end: shards[at]?.start ?? 1 }));
  return (
    <g>
      {shards.map(({ start, end, leader }) => (
        <path
          key={start}
          class={`shard ${colourOf(leader)} ${focus && focus !== leader ? 'dim' : ''}`}
          d={arc(start, end - Math.min(seam, (end - start) / 4), bandRadius)}
        />
      ))}
      {shards.map(
        ({ start, end, isWhole }) => !isWhole && <path key={start} class="short" d={arc(start, end, shortRadius)} />,
      )}
      {gaps.map(({ start, end }) => end > start && <path key={start} class="down" d={arc(start, end, shortRadius)} />)}
    </g>
  );
}

function Arrows({ steps, places }: { steps: Step[]; places: Map<string, Point> }): VNode {
  const arrows = new Map<string, { from: Point; to: Point; numbers: number[]; isAfter?: boolean }>();
  steps.forEach(({ from: sender, at, isAfter }, number) => {
    const [from, to] = [sender, at].map((peer) => peer && places.get(peer.id));
    if (!from || !to || from === to) return;
    const pair = `${sender?.id} ${at?.id}`;
    const earlier = arrows.get(pair) ?? { from, to, numbers: [], isAfter };
    arrows.set(pair, { ...earlier, numbers: [...earlier.numbers, number + 1] });
  });
  return (
    <g>
      {[...arrows].map(([pair, { from, to, numbers, isAfter }]) => {
        const { path, middle } = hop(from, to);
        const label = numbers.join(',');
        const width = 14 + 7 * label.length;
        return (
          <g key={pair} class={isAfter ? 'hop after' : 'hop'}>
            <path d={path} marker-end="url(#arrow)" />
            <g transform={moveTo(middle)}>
              <rect x={-width / 2} y="-10.5" width={width} height="21" rx="10.5" />
              <text>{label}</text>
            </g>
          </g>
        );
      })}
    </g>
  );
}

function KeyPin({ position }: { position: number }): VNode {
  return (
    <g class="pin">
      <path transform={`rotate(${position * 360})`} d={`M0 ${-chordRadius + 6}V-236`} />
      <text transform={moveTo(pointAt(position, 253))}>key</text>
    </g>
  );
}

export function Ring({
  overview,
  trace,
  focus,
  onFocus,
}: { overview: Overview; trace: Trace | undefined } & Focus): VNode {
  const { members } = overview.status;
  const places = placeMembers(members.map(({ id }) => id));
  const focused = members.find(({ id }) => id === focus);
  const steps = trace ? stepsOf(trace, overview.self) : [];
  const [figure, caption] = trace
    ? [0, 'hops, as this node knows the answer']
    : focused
      ? [percent(focused.ownerShare), 'of all keys are its own']
      : [overview.shards.length, 'hashed shards, coloured by leader'];
  // Colours go in the order of the ring, and not of the first shards.
  for (const { id } of members) colourOf(id);
  return (
    <section class="card ring">
      <h2>The ring</h2>
      <svg
        viewBox="-270 -266 540 532"
        role="img"
        aria-label="The members, and the shards that each leads, around the ring"
      >
        <marker id="arrow" viewBox="0 0 10 10" refX="7" refY="5" markerWidth="5.5" markerHeight="5.5" orient="auto">
          <path d="M0 0L10 5L0 10z" />
        </marker>
        <circle class="bed" r={bandRadius} />
        <Band overview={overview} focus={focus} />
        <circle class="chord" r={chordRadius} />
        {trace?.overlay === 'chord' && <KeyPin position={trace.position} />}
        {steps.some(({ at }) => at && at.id !== overview.self.id) ? (
          <Arrows steps={steps} places={places} />
        ) : (
          <g class="centre">
            <text y="-8">{figure}</text>
            <text y="26">{caption}</text>
          </g>
        )}
        {members.map(({ id, address, state }) => (
          <g
            key={id}
            class={`dot ${state} ${colourOf(id)} ${focus && focus !== id ? 'dim' : ''}`}
            transform={moveTo(places.get(id) as Point)}
            onPointerEnter={() => onFocus(id)}
            onPointerLeave={() => onFocus(undefined)}
          >
            <title>{`${address}, ${state}`}</title>
            <circle r={dotRadius} />
            <text>{initialsOf(id)}</text>
          </g>
        ))}
      </svg>
      <ul class="legend">
        <li class="member">Member</li>
        <li class="led">Shard</li>
        <li class="warn">Short of a copy</li>
        <li class="bad">No leader</li>
      </ul>
    </section>
  );
}
