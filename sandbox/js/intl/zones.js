// Time zones: their offsets, and their names in a locale.
import { inDigits, section, shared } from './locales.js';
import native from './native.js';

/** The zone database ends in the year 9999, and its rules repeat every 400 years. */
const [LAST_SECOND, CYCLE_SECONDS] = [253e9, 146097 * 86400];

/** @param {number} value */
const pad = value => String(value).padStart(2, '0');

/** @param {string | undefined} asked @returns {string} */
export function resolveZone(asked) {
  if (asked === undefined) return resolveZone(native.zoneName(native.localZone() ?? '') ?? 'UTC');
  const [, sign, hours, minutes = '00'] = /^([-+])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(asked) ?? [];
  if (sign) return `${sign}${hours}:${minutes}`;
  const name = native.zoneName(asked.toWellFormed());
  if (!name) throw new RangeError(`Invalid time zone specified: ${asked}; write it as in 'Europe/Berlin'`);
  return /^Etc\/(UTC|GMT)$/.test(shared('zone-aliases')[name] ?? name) ? 'UTC' : name;
}

/** @param {string} zone @param {number} time @returns {[seconds: number, isDaylight: boolean]} */
export function offsetOf(zone, time) {
  if (/^[-+]/.test(zone)) return [Number(`${zone[0]}1`) * (+zone.slice(1, 3) * 3600 + +zone.slice(4) * 60), false];
  let seconds = Math.max(Math.floor(time / 1000), -LAST_SECOND);
  if (seconds > LAST_SECOND) seconds -= Math.ceil((seconds - LAST_SECOND) / CYCLE_SECONDS) * CYCLE_SECONDS;
  return native.zoneOffset(zone, seconds) ?? [0, false];
}

/**
 * @param {string} zone
 * @param {number} time
 * @param {string} token `z` or `O`, four times for the long form
 * @param {string} locale
 * @param {{ name: string, digits: string[] }} numbering
 * @returns {string}
 */
export function zoneName(zone, time, token, locale, numbering) {
  const { names, hourFormat, gmtFormat } = section('zones', locale);
  const [[offset, isShifted], isLong] = [offsetOf(zone, time), token.length === 4];
  if (token[0] === 'z') {
    const id = zone === 'UTC' ? 'Etc/UTC' : (shared('zone-aliases')[zone] ?? zone);
    /** @type {[name: string, from: number | null, to: number | null, daylightOffset?: number][]} */
    const periods = shared('metazones')[id] ?? [];
    const [metazone = '', , , daylightOffset] = periods.find(([, from, to]) => time >= (from ?? 0) && time < (to ?? Infinity)) ?? [];
    const isDaylight = daylightOffset === undefined ? isShifted : offset === daylightOffset;
    const named = [id, metazone].map(key => names[key]?.split('|')[(isLong ? 0 : 2) + Number(isDaylight)]).find(Boolean);
    if (named && named !== '∅∅∅') return named;
  }
  const size = Math.abs(offset);
  const [hours, minutes, seconds] = [Math.floor(size / 3600), Math.floor(size / 60) % 60, size % 60];
  const pattern = hourFormat.split(';')[Number(offset < 0)];
  const text = pattern.replace(/H+(.*?)mm/, (/** @type {string} */ _, /** @type {string} */ separator) =>
    [isLong ? pad(hours) : hours, ...(isLong || minutes || seconds ? [pad(minutes)] : []), ...(seconds ? [pad(seconds)] : [])].join(separator),
  );
  return gmtFormat.replace('{0}', inDigits(text, numbering));
}
