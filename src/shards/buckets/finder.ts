import QuickLRU from 'quick-lru';
import { unanswered } from '../../core/errors.ts';
import { digitsOf } from '../../core/ids.ts';
import type { Ask } from '../../overlays/skip-graph/links.ts';
import { search } from '../../overlays/skip-graph/search.ts';
import { type Descriptor, isOlder } from '../routing/descriptor.ts';
import type { Router } from '../routing/router.ts';
import { type BucketLink, firstOf, linkTo, questionMethod } from './links.ts';

/** A search goes round a bucket that takes longer than this, as one does during a failover. */
const stepTimeoutMs = 1000;
const remembered = 4096;

/** Reaches buckets: one by its id, through Chord, or the one that holds a key, through the skip graph. */
export class BucketFinder {
  private readonly byId = new QuickLRU<number, Router>({ maxSize: remembered });
  private readonly bySpace = new QuickLRU<string, Router>({ maxSize: remembered });

  constructor(
    private readonly router: Router,
    private readonly askDirectory: (place: string) => Promise<Descriptor[]>,
  ) {}

  readonly ask: Ask<BucketLink> = ({ id, start, seen }, question) => {
    let router = this.byId.get(id);
    if (!router) {
      router = this.router.over({
        accepts: ({ shard }) => shard === id,
        ask: () => this.askDirectory(digitsOf(id)),
      });
      this.byId.set(id, router);
    }
    const known = router.routes.find(start)?.descriptor;
    if (!known || isOlder(known, seen)) router.routes.learn([seen]);
    const request = { shard: id, place: start, question };
    const answer = router.read(questionMethod, request, { timeoutMs: stepTimeoutMs }, (found) => found);
    return answer.catch((error: unknown) =>
      this.router.context.runtime.tasks.stopped ? Promise.reject(error) : unanswered(error),
    );
  };

  /** Routes by key within one collection. A search starts at the nearest bucket that is already known. */
  routerFor(space: string, first: number): Router {
    const known = this.bySpace.get(space);
    if (known) return known;
    const router: Router = this.router.over({
      accepts: (descriptor) => descriptor.space === space,
      ask: async (place, near) => {
        const learning: Ask<BucketLink> = async (to, question) => {
          const answer = await this.ask(to, question);
          if (answer?.kind === 'described') router.routes.learn([answer.self.seen]);
          return answer;
        };
        const found = await search(learning, near.map(linkTo), firstOf({ space, first }), place);
        return found ? [found.bucket.seen] : [];
      },
    });
    this.bySpace.set(space, router);
    return router;
  }
}
