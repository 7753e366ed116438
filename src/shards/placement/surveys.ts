import { type Peer, positionOf } from '../../core/ids.ts';
import type { Clock } from '../../core/ports.ts';
import type { Chord } from '../../overlays/chord/chord.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { Range } from '../range.ts';
import { Survey } from './survey.ts';

/** A change further away than this node's own neighbours is noticed within this time. */
const freshForMs = 5000;

/** The latest survey of the ring, shared by all who need one. */
export class Surveys {
  private survey: Survey | undefined;
  private takenAt = 0;
  private readonly directories = new Map<string, Peer[]>();

  constructor(
    private readonly clock: Clock,
    private readonly chord: Chord,
    private readonly rpc: Rpc,
  ) {
    chord.onChange(() => {
      this.survey = undefined;
    });
  }

  onRingChange(listener: () => void): void {
    this.chord.onChange(listener);
  }

  candidatesFor(range: Range): Promise<Peer[] | undefined> {
    return this.latest().successors(positionOf(range.start));
  }

  async directoryOf(range: Range): Promise<Peer[]> {
    const survey = this.latest();
    const key = range.start + range.end;
    const nodes = this.directories.get(key) ?? (await survey.directoryOf(range));
    if (nodes && survey === this.survey) this.directories.set(key, nodes);
    return nodes ?? [];
  }

  private latest(): Survey {
    if (!this.survey || this.clock.now() - this.takenAt > freshForMs) {
      this.survey = new Survey(this.chord, this.rpc);
      this.takenAt = this.clock.now();
      this.directories.clear();
    }
    return this.survey;
  }
}
