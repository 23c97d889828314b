// Results that are kept, since every change of the state draws the whole page again.

export class Cache {
  #kept = new Map();
  #limit;

  /** Past `limit` results, the one that was not asked for longest goes. */
  constructor(limit = Infinity) {
    this.#limit = limit;
  }

  /** @template T @param {unknown} key @param {() => T} compute @returns {T} */
  get(key, compute) {
    const result = this.#kept.has(key) ? this.#kept.get(key) : compute();
    this.#kept.delete(key);
    this.#kept.set(key, result);
    if (this.#kept.size > this.#limit) this.#kept.delete(this.#kept.keys().next().value);
    return result;
  }
}
