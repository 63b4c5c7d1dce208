/**
 * Makes `load` run one call at a time, so that an old answer never follows a newer one. Calls that come meanwhile share
 * the next run. Each resolves once a run that began after it has ended.
 */
export function oneAtATime(load: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let next: Promise<void> | undefined;
  return function run(): Promise<void> {
    if (next) return next;
    if (!running) {
      running = load().finally(() => {
        running = undefined;
      });
      return running;
    }
    next = Promise.allSettled([running]).then(() => {
      next = undefined;
      return run();
    });
    return next;
  };
}
