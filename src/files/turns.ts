/** Runs work one piece at a time for each key, in the order of asking. */
export class Turns {
  private readonly last = new Map<string, Promise<unknown>>();

  take<T>(work: () => Promise<T>, key = ''): Promise<T> {
    const done = (this.last.get(key) ?? Promise.resolve()).then(work);
    const over: Promise<unknown> = done
      .catch(() => {})
      .then(() => this.last.get(key) === over && this.last.delete(key));
    this.last.set(key, over);
    return done;
  }
}
