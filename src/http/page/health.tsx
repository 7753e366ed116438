import type { VNode } from 'preact';
import type { MeshStatus } from '../../node/types.ts';
import type { Failure } from './api.ts';

const marks = { good: 'M7 12.5l3.5 3.5 6.5-7.5', warn: 'M12 6.5v7M12 17.5v.01', bad: 'M8 8l8 8M16 8l-8 8', idle: '' };
type Tone = keyof typeof marks;

function toneOf(status: MeshStatus | undefined): Tone {
  if (!status) return 'idle';
  if (status.unavailable > 0) return 'bad';
  return status.survivesCrash && status.underReplicated + status.underReplicatedFiles === 0 ? 'good' : 'warn';
}

function Figure({ label, value, tone }: { label: string; value: number; tone?: Tone }): VNode {
  return (
    <div class={value > 0 ? tone : undefined}>
      <dt>{label}</dt>
      <dd>{value.toLocaleString('en')}</dd>
    </div>
  );
}

export function Health({ status, failure }: { status: MeshStatus | undefined; failure: Failure | undefined }): VNode {
  const tone = failure ? 'bad' : toneOf(status);
  const trouble = failure && `${failure.message}${status ? ' Below is what it last said.' : ''}`;
  return (
    <>
      <h1 class={`health ${tone}`} aria-live="polite">
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <circle cx="12" cy="12" r="12" />
          <path d={marks[tone]} />
        </svg>
        {trouble ?? status?.summary ?? 'Asking the mesh…'}
      </h1>
      {status && (
        <dl class="figures">
          <Figure label="Nodes alive" value={status.nodes} />
          <Figure label="Shards" value={status.shards} />
          <Figure label="Shards down" value={status.unavailable} tone="bad" />
          <Figure label="Shards short of a copy" value={status.underReplicated} tone="warn" />
          <Figure label="Files short of a copy" value={status.underReplicatedFiles} tone="warn" />
        </dl>
      )}
    </>
  );
}
