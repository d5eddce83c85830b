// `pawwork:stdlib/html`
import { knownOptions, strict } from '../core/arguments.js';
import { cellText, columnsOf } from '../core/rows.js';

/** @type {Record<string, string>} */
const ENTITIES = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

export const escapeHtml = strict(
  'escapeHtml',
  /** @param {unknown} value */
  (value) => {
    return cellText(value).replace(/[&<>"']/g, character => ENTITIES[character]);
  },
);

export const htmlDocument = strict(
  'htmlDocument',
  /** @param {{title?: string, body?: string, styles?: string}} [parts] `title` is text, `body` HTML and `styles` CSS */
  (parts) => {
    const { title = '', body = '', styles = '' } = knownOptions('htmlDocument: parts', parts, ['title', 'body', 'styles']);
    // In CSS the backslash changes nothing, and it keeps the text from closing its element.
    const style = styles && `<style>${styles.replaceAll('</', '<\\/')}</style>`;
    const head = `<meta charset="utf-8"><title>${escapeHtml(title)}</title>${style}`;
    return `<!doctype html>\n<html><head>${head}</head><body>${body}</body></html>\n`;
  },
);

export const tableHtml = strict(
  'tableHtml',
  /**
   * @param {Record<string, unknown>[]} rows
   * @param {string[]} [names] the columns; default: every key, in first-seen order
   */
  (rows, names) => {
    const columns = columnsOf(rows, names);
    /** @type {(tag: string, cells: unknown[]) => string} */
    const line = (tag, cells) => `<tr>${cells.map(cell => `<${tag}>${escapeHtml(cell)}</${tag}>`).join('')}</tr>`;
    const body = rows.map(row => columns.map(column => row?.[column])).map(cells => line('td', cells));
    return `<table><thead>${line('th', columns)}</thead><tbody>${body.join('')}</tbody></table>`;
  },
);
