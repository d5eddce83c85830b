// Page records: what the page showed when each result was taken.

/** @typedef {{ id: string, url: string, hash: string, html: string }} PageRecord */

const CAPTURE_MS = 5000;

export class PageRecords {
  #config;
  /** @type {{ record: PageRecord, bytes: number }[]} */
  #kept = [];
  #made = 0;
  #bytes = 0;

  /** @param {import('./walk.js').Config} config */
  constructor(config) {
    this.#config = config;
  }

  /**
   * Gives the id of the page's record. A page that cannot be read has none, which does not fail the step.
   * @param {import('../dollar/tab.js').Tab} tab
   * @param {string} sourceStepId
   * @param {string} captureReason
   */
  async record(tab, sourceStepId, captureReason) {
    let page;
    try {
      await tab.settle();
      page = await tab.send('dom.call', { library: 'capture', op: 'page', repeat: true, timeoutMs: CAPTURE_MS });
    } catch {
      return undefined;
    }
    const { url, title, hash, html, truncated } = page.value;
    const same = this.#kept.find(({ record }) => record.url === url && record.html === html);
    if (same) return same.record.id;
    const id = `page_${String(++this.#made).padStart(4, '0')}_${hash.slice(0, 8)}`;
    const record = { id, url, title, capturedAt: Date.now(), sourceStepId, captureReason, hash, html, truncated };
    const bytes = new TextEncoder().encode(html).length;
    this.#kept.push({ record, bytes });
    this.#bytes += bytes;
    this.#trim();
    return id;
  }

  report() {
    return { pages: this.#kept.map(({ record }) => record), pagesTruncated: this.#made - this.#kept.length };
  }

  #trim() {
    const { maxPagesCaptured, maxPagesBytes } = this.#config;
    if (this.#kept.length > maxPagesCaptured) this.#drop(Math.ceil(maxPagesCaptured / 10));
    while (maxPagesBytes > 0 && this.#bytes > maxPagesBytes && this.#kept.length > 2) {
      this.#drop(this.#kept.length >> 1);
    }
  }

  /** @param {number} at */
  #drop(at) {
    this.#bytes -= this.#kept.splice(at, 1)[0].bytes;
  }
}

/** @param {any} value */
const isRecord = value => typeof value === 'object' && value !== null && !Array.isArray(value);

/**
 * Names the page in each record of a result's lists or, if it has none, in the result itself.
 * @param {any} result
 * @param {string} pageId
 */
export function stamp(result, pageId) {
  if (!isRecord(result)) return;
  const lists = Object.values(result).filter(Array.isArray);
  for (const record of lists.length ? lists.flat().filter(isRecord) : [result]) record.sourcePageId ??= pageId;
}
