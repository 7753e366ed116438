import { decode, encode, string, struct, uint } from '../../src/core/codec.ts';
import { answerCodec, questionCodec } from '../../src/overlays/skip-graph/links.ts';
import { MembershipVector } from '../../src/overlays/skip-graph/membership-vector.ts';
import { search } from '../../src/overlays/skip-graph/search.ts';
import { SkipNode } from '../../src/overlays/skip-graph/skip-node.ts';
import { SeededRandom } from '../../src/sim/world/random.ts';

/** `hint` stands for the routing hints that the owner of a link adds. */
const link = struct({ id: uint, start: string, hint: uint });
const [questions, answers] = [questionCodec(link), answerCodec(link)];
const overTheWire = (codec, value) => decode(codec, encode(codec, value));

export const keyOf = (number: number) => String(number).padStart(5, '0');

/** A sorted array of buckets, which is the truth, and their skip nodes, whose messages take a random time. */
export class Chain {
  readonly random: SeededRandom;
  readonly buckets = [];
  loss = 0;
  /** The kind of each question. */
  sent = [];
  firstCalls = 0;
  /** Called whenever a bucket answers. */
  onAnswer = (_bucket) => {};
  private readonly live = new Map();
  private nextId: number;

  constructor(seed: number) {
    this.random = new SeededRandom(seed);
    this.nextId = seed * 1e6;
    this.add(0, '', '\xff', undefined);
  }

  static async of(size: number, seed = 1) {
    const chain = new Chain(seed);
    await chain.buckets[0].node.insert();
    while (chain.buckets.length < size) await chain.split(chain.anyKey());
    return chain;
  }

  ask = async (to, question) => {
    this.sent.push(question.kind);
    await this.delay();
    const bucket = this.live.get(to.id);
    if (!bucket || bucket.silent || this.random.chance(this.loss)) return undefined;
    const answer = overTheWire(answers, bucket.node.answer(overTheWire(questions, question)));
    this.onAnswer(bucket);
    await this.delay();
    return this.random.chance(this.loss) ? undefined : answer;
  };

  first = async () => {
    this.firstCalls++;
    return this.random.chance(this.loss) ? undefined : this.buckets[0].self;
  };

  anyKey = (keys = 100_000) => keyOf(this.random.below(keys));
  any = () => this.buckets[this.random.below(this.buckets.length)];
  holder = (key: string) => this.buckets.findLast(({ self }) => self.start <= key);
  search = (key: string, from = [this.any().self]) => search(this.ask, from, this.first, key);

  async split(key: string) {
    const buddy = this.holder(key);
    if (buddy.self.start === key) return;
    const bucket = this.add(this.buckets.indexOf(buddy) + 1, key, buddy.end, buddy.right);
    Object.assign(buddy, { end: key, right: bucket.self });
    await bucket.node.insert(buddy.self);
  }

  /** Takes the bucket off level 0, and tells nobody else. */
  absorb(bucket) {
    const index = this.buckets.indexOf(bucket);
    Object.assign(this.buckets[index - 1], { end: bucket.end, right: bucket.right });
    this.buckets.splice(index, 1);
    this.live.delete(bucket.self.id);
  }

  async retire(bucket) {
    this.absorb(bucket);
    await bucket.node.remove();
  }

  /** The old leader may still be sending. */
  failOver(bucket) {
    bucket.node = new SkipNode(() => bucket, this.ask, this.first);
  }

  /** Resolves to the number of rounds in which something changed. */
  async settle() {
    for (let rounds = 0; rounds < 40; rounds++) {
      const changes = await Promise.all(this.buckets.map(({ node }) => node.repair()));
      if (!changes.includes(true)) return rounds;
    }
    throw new Error('Repair does not come to rest');
  }

  async delay(most = 12) {
    for (let turns = this.random.below(most); turns > 0; turns--) await undefined;
  }

  actual() {
    const ids = (links) =>
      Array.from(links, (each) => each?.id ?? '')
        .join(' ')
        .trimEnd();
    return this.buckets.map(({ node }) => [ids(node.neighbours().left), ids(node.neighbours().right)]);
  }

  /** The skip graph by its definition: at level i, the nearest bucket each way that shares i digits. */
  exact() {
    const ids = this.buckets.map(({ self }) => self.id);
    return ids.map((id, index) =>
      [ids.slice(0, index).reverse(), ids.slice(index + 1)].map((outwards) => {
        const vector = new MembershipVector(id);
        const shared = outwards.map((other) => vector.sharedDigits(other));
        const levels = Math.max(-1, ...shared) + 1;
        return Array.from({ length: levels }, (_, i) => outwards[shared.findIndex((n) => n >= i)]).join(' ');
      }),
    );
  }

  private add(index: number, start: string, end: string, right) {
    const bucket = { self: { id: this.nextId++, start, hint: 0 }, end, right, silent: false, node: undefined };
    this.failOver(bucket);
    this.buckets.splice(index, 0, bucket);
    this.live.set(bucket.self.id, bucket);
    return bucket;
  }
}
