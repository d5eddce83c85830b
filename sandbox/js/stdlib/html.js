// `pawwork:stdlib/html`
import { cellText, columnsOf } from '../core/rows.js';

/** @type {Record<string, string>} */
const ENTITIES = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

/** @param {unknown} value */
export function escapeHtml(value) {
  return cellText(value).replace(/[&<>"']/g, character => ENTITIES[character]);
}

/** @param {{title?: string, body?: string, styles?: string}} [parts] `title` is text, `body` HTML and `styles` CSS */
export function htmlDocument({ title = '', body = '', styles = '' } = {}) {
  // In CSS the backslash changes nothing, and it keeps the text from closing its element.
  const style = styles && `<style>${styles.replaceAll('</', '<\\/')}</style>`;
  const head = `<meta charset="utf-8"><title>${escapeHtml(title)}</title>${style}`;
  return `<!doctype html>\n<html><head>${head}</head><body>${body}</body></html>\n`;
}

/**
 * @param {Record<string, unknown>[]} rows
 * @param {string[]} [columns] default: every key, in first-seen order
 */
export function tableHtml(rows, columns = columnsOf(rows)) {
  /** @type {(tag: string, cells: unknown[]) => string} */
  const line = (tag, cells) => `<tr>${cells.map(cell => `<${tag}>${escapeHtml(cell)}</${tag}>`).join('')}</tr>`;
  const body = rows.map(row => columns.map(column => row?.[column])).map(cells => line('td', cells));
  return `<table><thead>${line('th', columns)}</thead><tbody>${body.join('')}</tbody></table>`;
}
