// A list of names and values, as `Headers` and `FormData` are.

export class Entries {
  /** @type {[string, any][]} */
  _entries = [];

  /** @param {unknown} name */
  _key(name) {
    return String(name);
  }

  /** @param {unknown[]} given @returns {unknown} */
  _value(...given) {
    return String(given[0]);
  }

  /** @param {string} name @param {unknown[]} value */
  append(name, ...value) {
    this._entries.push([this._key(name), this._value(...value)]);
  }

  /** @param {string} name @param {unknown[]} value */
  set(name, ...value) {
    this.delete(name);
    this.append(name, ...value);
  }

  /** @param {string} name */
  delete(name) {
    this._entries = this._entries.filter(([own]) => own !== this._key(name));
  }

  /** @param {string} name */
  getAll(name) {
    return this._entries.filter(([own]) => own === this._key(name)).map(([, value]) => value);
  }

  /** @param {string} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {string} name */
  has(name) {
    return this.getAll(name).length > 0;
  }

  entries() {
    return this._entries.values();
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  /** @param {(value: any, name: string, all: this) => void} visit */
  forEach(visit) {
    for (const [name, value] of this) visit(value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  get [Symbol.toStringTag]() {
    return this.constructor.name;
  }
}
