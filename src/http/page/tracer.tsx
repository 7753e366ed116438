import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Peer } from '../../core/ids.ts';
import type { BucketStep, Trace } from '../views.ts';
import { type Failure, useLive } from './api.ts';
import { colourOf, Name } from './member.tsx';
import { stepsOf } from './steps.ts';

const overlays = {
  chord: { title: 'Chord', question: 'Which node is responsible for this key?', field: 'Key' },
  tapestry: {
    title: 'Tapestry',
    question: 'Where is the nearest copy of this object?',
    field: 'Object name or file id',
  },
  'skip-graph': { title: 'Skip graph', question: 'Where does this key lie in an ordered collection?', field: 'Key' },
};

interface Question {
  readonly overlay: Trace['overlay'];
  readonly key: string;
  readonly name: string;
}

interface Tracing {
  readonly question: Question;
  readonly trace: Trace | undefined;
  readonly failure: Failure | undefined;
  change(part: Partial<Question>): void;
}

export function useTrace(token: string): Tracing {
  const [question, setQuestion] = useState<Question>({ overlay: 'chord', key: '', name: '' });
  const isComplete = question.key !== '' && (question.overlay !== 'skip-graph' || question.name !== '');
  const path = isComplete ? `v1/trace?${new URLSearchParams({ ...question })}` : undefined;
  const { data, failure } = useLive<Trace>(path, token);
  const trace = !failure && data?.overlay === question.overlay ? data : undefined;
  return { question, trace, failure, change: (part) => setQuestion((last) => ({ ...last, ...part })) };
}

function Field({ label, value, onText }: { label: string; value: string; onText(text: string): void }): VNode {
  return (
    <label>
      {label}
      <input
        value={value}
        onInput={(event) => onText(event.currentTarget.value)}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
    </label>
  );
}

/** The buckets that were asked, in the order of their keys, with the links that the search followed. */
function Chain({ buckets }: { buckets: BucketStep[] }): VNode {
  const bytesOf = ({ start }: BucketStep): string => String.fromCharCode(...new TextEncoder().encode(start));
  const inOrder = buckets.toSorted((a, b) => (bytesOf(a) < bytesOf(b) ? -1 : 1));
  const xOf = (bucket: BucketStep): number => (400 * (inOrder.indexOf(bucket) + 0.5)) / buckets.length;
  return (
    <svg
      class="chain"
      viewBox="0 0 400 72"
      role="img"
      aria-label="The buckets that were asked, in the order of their keys"
    >
      <path class="chord" d="M0 56H400" />
      {buckets.map((bucket, at) => (
        <g key={at}>
          {at > 0 && (
            <g class="hop">
              <path
                d={`M${xOf(buckets[at - 1] as BucketStep) + 4} 41Q${(xOf(buckets[at - 1] as BucketStep) + xOf(bucket)) / 2} -10 ${xOf(bucket) - 5} 39`}
                marker-end="url(#arrow)"
              />
            </g>
          )}
          <g
            class={`dot ${bucket.leader ? colourOf(bucket.leader.id) : 'unreachable'}`}
            transform={`translate(${xOf(bucket)} 56)`}
          >
            <rect x="-16" y="-12" width="32" height="24" rx="5" />
            <text>{at + 2}</text>
          </g>
        </g>
      ))}
    </svg>
  );
}

export function Tracer({ question, trace, failure, change, self }: Tracing & { self: Peer }): VNode {
  const { overlay, key, name } = question;
  return (
    <section class="card tracer">
      <h2>Follow a key</h2>
      <div class="tabs">
        {(Object.keys(overlays) as Trace['overlay'][]).map((one) => (
          <button key={one} type="button" aria-pressed={one === overlay} onClick={() => change({ overlay: one })}>
            {overlays[one].title}
          </button>
        ))}
      </div>
      <p class="quiet">{overlays[overlay].question}</p>
      <div class="fields">
        {overlay === 'skip-graph' && <Field label="Collection" value={name} onText={(name) => change({ name })} />}
        <Field label={overlays[overlay].field} value={key} onText={(key) => change({ key })} />
      </div>
      {failure && (
        <p class="problem" role="alert">
          {failure.message}
        </p>
      )}
      {trace?.overlay === 'skip-graph' && trace.buckets.length > 1 && <Chain buckets={trace.buckets} />}
      {trace && (
        <ol class="steps" aria-label="Route">
          {stepsOf(trace, self).map(({ at, note, isAfter }, number) => (
            <li key={number} class={isAfter ? 'after' : undefined}>
              {at && <Name peer={at} />}
              <p>{note}</p>
            </li>
          ))}
        </ol>
      )}
      {!trace && !failure && (
        <p class="empty">Type anything. This node looks it up for real, and the ring shows each hop.</p>
      )}
    </section>
  );
}
