// Exact decimal numbers, rounded as ECMA-402 asks.
import { defined } from './options.js';

/** @typedef {import('./options.js').Options} Options */
/** @typedef {{ isNegative: boolean, units: bigint, exponent: number }} Decimal its size is units × 10^exponent */
/** @typedef {{ whole: string, fraction: string }} Digits */

const INCREMENTS = '1 2 5 10 20 25 50 100 200 250 500 1000 2000 2500 5000';

/** @type {import('./options.js').Kinds} */
export const DIGIT_OPTIONS = {
  minimumIntegerDigits: [1, 21],
  minimumFractionDigits: [0, 100],
  maximumFractionDigits: [0, 100],
  minimumSignificantDigits: [1, 21],
  maximumSignificantDigits: [1, 21],
  roundingIncrement: INCREMENTS,
  roundingMode: 'ceil floor expand trunc halfCeil halfFloor halfExpand halfTrunc halfEven',
  roundingPriority: 'auto morePrecision lessPrecision',
  trailingZeroDisplay: 'auto stripIfInteger',
};

/** @param {unknown} value @returns {Decimal | number} a number for NaN and the infinities */
export function toDecimal(value) {
  const number = Number(value);
  if (!Number.isFinite(number) && typeof value !== 'bigint') return number;
  const syntax = /^([-+]?)(\d*)\.?(\d*)(?:e([-+]?\d{1,3}))?$/i;
  const exact = (typeof value === 'string' || typeof value === 'bigint') && syntax.exec(String(value).trim());
  const [, sign, whole, fraction, power = 0] = /** @type {string[]} */ (exact || syntax.exec(String(number)));
  const isNegative = sign === '-' || Object.is(number, -0);
  return { isNegative, units: BigInt(whole + fraction), exponent: Number(power) - fraction.length };
}

/** The power of ten of its first digit. @param {Decimal} decimal */
export const magnitudeOf = ({ units, exponent }) => (units ? String(units).length - 1 + exponent : 0);

/** @param {Decimal} decimal @param {number} power @returns {Decimal} */
export const shifted = (decimal, power) => ({ ...decimal, exponent: decimal.exponent + power });

/**
 * @param {Options} options
 * @param {number} usualLeast fraction digits
 * @param {number} usualMost
 * @param {boolean} isCompact
 */
export function resolveDigits(options, usualLeast, usualMost, isCompact) {
  const { minimumIntegerDigits = 1, roundingMode = 'halfExpand', trailingZeroDisplay = 'auto' } = options;
  let { minimumFractionDigits: least, maximumFractionDigits: most, roundingPriority = 'auto' } = options;
  let { minimumSignificantDigits: leastSignificant, maximumSignificantDigits: mostSignificant } = options;
  const roundingIncrement = Number(options.roundingIncrement ?? 1);
  const [hasSignificant, hasFraction] = [(leastSignificant ?? mostSignificant) !== undefined, (least ?? most) !== undefined];
  if (hasSignificant || roundingPriority !== 'auto') [leastSignificant, mostSignificant] = [leastSignificant ?? 1, mostSignificant ?? 21];
  if (hasSignificant && roundingPriority === 'auto') least = most = undefined;
  else if (isCompact && !hasFraction && roundingPriority === 'auto') {
    [least, most, leastSignificant, mostSignificant, roundingPriority] = [0, 0, 1, 2, 'morePrecision'];
  } else {
    least ??= Math.min(usualLeast, most ?? usualLeast);
    most ??= Math.max(roundingIncrement === 1 ? usualMost : usualLeast, least);
  }
  if (least > most) throw new RangeError('maximumFractionDigits value is out of range: it is below the minimum');
  if (leastSignificant > mostSignificant) throw new RangeError('maximumSignificantDigits value is out of range');
  if (roundingIncrement !== 1 && (mostSignificant || least !== most)) {
    throw new RangeError('roundingIncrement needs equal minimumFractionDigits and maximumFractionDigits');
  }
  return defined({
    minimumIntegerDigits,
    minimumFractionDigits: least,
    maximumFractionDigits: most,
    minimumSignificantDigits: leastSignificant,
    maximumSignificantDigits: mostSignificant,
    roundingIncrement,
    roundingMode,
    roundingPriority,
    trailingZeroDisplay,
  });
}

/** @param {Decimal} decimal @param {number} place a power of ten @param {Options} rules @returns {Decimal} */
function roundAt({ isNegative, units, exponent }, place, { roundingMode, roundingIncrement }) {
  const scaled = units * 10n ** BigInt(Math.max(0, exponent - place));
  const step = BigInt(roundingIncrement) * 10n ** BigInt(Math.max(0, place - exponent));
  const [steps, rest] = [scaled / step, scaled % step];
  const direction = roundingMode.replace('half', '').toLowerCase();
  const isAway = { ceil: !isNegative, floor: isNegative, expand: true, even: steps % 2n === 1n }[/** @type {'ceil'} */ (direction)];
  const goesUp = roundingMode.startsWith('half') && rest * 2n !== step ? rest * 2n > step : rest > 0n && isAway;
  return { isNegative, units: (goesUp ? steps + 1n : steps) * BigInt(roundingIncrement), exponent: place };
}

/** @param {Decimal} decimal @param {Options} rules from `resolveDigits` @returns {Decimal & Digits} */
export function round(decimal, rules) {
  const [byFraction, bySignificance] = [-rules.maximumFractionDigits, magnitudeOf(decimal) + 1 - rules.maximumSignificantDigits];
  const isSignificant =
    rules.roundingPriority === 'auto'
      ? rules.maximumSignificantDigits !== undefined
      : bySignificance <= byFraction === (rules.roundingPriority === 'morePrecision');
  const rounded = roundAt(decimal, isSignificant ? bySignificance : byFraction, rules);
  const places = Math.max(0, -rounded.exponent);
  const text = String(rounded.units * 10n ** BigInt(rounded.exponent + places)).padStart(places + 1, '0');
  const least = isSignificant ? rules.minimumSignificantDigits - 1 - magnitudeOf(rounded) : rules.minimumFractionDigits;
  const fraction = text.slice(text.length - places).replace(/0+$/, '');
  return {
    ...rounded,
    whole: text.slice(0, text.length - places).padStart(rules.minimumIntegerDigits, '0'),
    fraction: fraction || rules.trailingZeroDisplay === 'auto' ? fraction.padEnd(least, '0') : '',
  };
}
