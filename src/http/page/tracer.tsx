import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Peer } from '../../core/ids.ts';
import type { Trace } from '../views.ts';
import { type Failure, useLive } from './api.ts';
import { Chain } from './chain.tsx';
import { Name } from './member.tsx';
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
