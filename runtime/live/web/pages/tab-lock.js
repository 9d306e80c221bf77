const LOCK_NAME = "tcmh-phone";

/** Lets one tab of a browser at a time read the sensors and own the stored send queue. */
export class TabLock {
  isHeldElsewhere = false;
  #onAcquire;
  #onLose;
  #firstRequest;
  #acquisition;

  /** Request the lock. The async `onAcquire` runs whenever this tab gets it, and `onLose` when another has it. */
  constructor(onAcquire, onLose) {
    this.#onAcquire = onAcquire;
    this.#onLose = onLose;
    this.#firstRequest = this.#requestLock({ ifAvailable: true });
  }

  /** Take the lock from any other tab, and resolve once `onAcquire` has finished. */
  async takeOver() {
    await this.#firstRequest;
    if (this.isHeldElsewhere) await this.#requestLock({ steal: true });
    await this.#acquisition;
  }

  #requestLock(options) {
    return new Promise((resolve) => {
      const holdLock = () => {
        this.isHeldElsewhere = false;
        this.#acquisition = this.#onAcquire();
        resolve();
        return new Promise(() => {}); // the lock is held until the tab closes or another tab steals it
      };
      const waitForLock = () => {
        this.isHeldElsewhere = true;
        this.#onLose();
        resolve();
        this.#requestLock({});
      };
      // Locks are unavailable without HTTPS or with blocked storage. Tabs then share nothing.
      (navigator.locks?.request(LOCK_NAME, options, (lock) => (lock ? holdLock() : waitForLock())) ?? holdLock())
        .catch((error) => (error.name === "AbortError" ? waitForLock() : holdLock()));
    });
  }
}
