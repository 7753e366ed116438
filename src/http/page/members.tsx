import type { VNode } from 'preact';
import type { Member } from '../../node/types.ts';
import type { Overview } from '../views.ts';
import { colourOf, type Focus, Name, percent } from './member.tsx';

const tones = { alive: 'good', draining: 'warn', 'stand-in': 'warn', unreachable: 'bad' };

function Share({ share, shards }: { share: number; shards: number }): VNode {
  return (
    <div class="share">
      <span>
        {percent(share)} <span class="quiet">· {shards} shards</span>
      </span>
      <span class="track">
        <span style={{ width: percent(share) }} />
      </span>
    </div>
  );
}

/** The key space, cut open at 0. A range that crosses the cut shows at both ends. */
function Strip({ peak, range, load }: NonNullable<Member['specialization']>): VNode {
  const at = (fraction: number): string => `${fraction * 100}%`;
  return (
    <div class="share">
      <span>
        {range < 1 ? `${percent(range)} of keys` : 'All keys'}, peak at {percent(peak)}{' '}
        <span class="quiet">· load {percent(load)}</span>
      </span>
      <span class="track strip">
        {[-1, 0, 1].map((turn) => (
          <span key={turn} style={{ left: at(turn + peak - range / 2), width: at(range) }} />
        ))}
        <i style={{ left: at(peak) }} />
      </span>
    </div>
  );
}

export function Members({ overview: { self, status }, focus, onFocus }: { overview: Overview } & Focus): VNode {
  const { members } = status;
  const hasZones = members.some(({ zone }) => zone);
  return (
    <section class="card">
      <h2>Members</h2>
      <table>
        <thead>
          <tr>
            <th>Node</th>
            <th>State</th>
            {hasZones && <th>Zone</th>}
            <th>Keys owned</th>
            <th>Keys held</th>
            <th>Specialization</th>
          </tr>
        </thead>
        <tbody>
          {members.map((member) => (
            <tr
              key={member.id}
              class={`${colourOf(member.id)} ${member.id === focus ? 'focus' : ''}`}
              onPointerEnter={() => onFocus(member.id)}
              onPointerLeave={() => onFocus(undefined)}
            >
              <th scope="row">
                <Name peer={member} /> {member.id === self.id && <span class="tag">this node</span>}
              </th>
              <td data-label="State">
                <span class={`state ${tones[member.state]}`}>{member.state}</span>
              </td>
              {hasZones && <td data-label="Zone">{member.zone}</td>}
              <td data-label="Keys owned">
                <Share share={member.ownerShare} shards={member.leads} />
              </td>
              <td data-label="Keys held">
                <Share share={member.keyShare} shards={member.replicas} />
              </td>
              <td data-label="Specialization" class="wide">
                {member.specialization && <Strip {...member.specialization} />}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {members.some(({ state }) => state === 'stand-in') && (
        <p class="quiet">
          A stand-in is a dead local worker's subfolder, which another worker runs for now. The two stop together.
        </p>
      )}
    </section>
  );
}
