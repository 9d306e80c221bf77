const STORE_NAME = "phone";

function waitForResult(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** The send queue's copy in IndexedDB: each message under its number, and the rest under "state". */
export class PhoneStorage {
  hasFailed = false;
  #database = null;

  /** Return the stored `state` and `messages`, or an empty object if storage is unavailable. */
  async load() {
    try {
      const request = indexedDB.open("tcmh-phone");
      request.onupgradeneeded = () => request.result.createObjectStore(STORE_NAME);
      this.#database = await waitForResult(request);
      const store = this.#database.transaction(STORE_NAME).objectStore(STORE_NAME);
      const requests = [store.get("state"), store.getAll(IDBKeyRange.upperBound(Infinity))];
      const [state, messages] = await Promise.all(requests.map(waitForResult));
      return { state, messages };
    } catch {
      this.hasFailed = true;
      return {};
    }
  }

  /** Store `state` and `message`, and delete the message `deletedNumber`, in one transaction. */
  save(state, { message, deletedNumber } = {}) {
    try {
      const transaction = this.#database.transaction(STORE_NAME, "readwrite");
      transaction.onabort = () => (this.hasFailed = true);
      const store = transaction.objectStore(STORE_NAME);
      store.put(state, "state");
      if (message) store.put(message, message.number);
      if (deletedNumber !== undefined) store.delete(deletedNumber);
      transaction.commit(); // an implicit commit would not happen while the page unloads
    } catch {
      this.hasFailed = true;
    }
  }
}
