// Gives the formats in which the script and the browser differ.
const LOCALES = input.locales?.split(' ') ?? ['en-US', 'en-GB', 'en-IN', 'de-DE', 'fr', 'es', 'pt-BR', 'ru', 'ja', 'zh-TW'];

function formatsOf(locale) {
  const found = {};
  const note = (what, make) => {
    try {
      found[JSON.stringify([locale, ...what])] = JSON.stringify(make());
    } catch (error) {
      found[JSON.stringify([locale, ...what])] = error.code ?? error.name;
    }
  };
  const [euro, numeric, two] = [{ style: 'currency', currency: 'EUR' }, 'numeric', '2-digit'];
  for (const options of [
    {},
    euro,
    { ...euro, currency: 'JPY', currencyDisplay: 'code' },
    { ...euro, currency: 'USD', currencyDisplay: 'name' },
    { ...euro, currency: 'CHF', currencySign: 'accounting', signDisplay: 'exceptZero' },
    { ...euro, notation: 'compact' },
    { style: 'percent', maximumFractionDigits: 1, signDisplay: 'always' },
    { style: 'unit', unit: 'kilometer-per-hour', unitDisplay: 'long' },
    { style: 'unit', unit: 'megabyte-per-second' },
    { notation: 'compact' },
    { notation: 'compact', compactDisplay: 'long' },
    { notation: 'engineering' },
    { maximumSignificantDigits: 3, minimumSignificantDigits: 2, useGrouping: false },
    { minimumIntegerDigits: 2, maximumFractionDigits: 0, roundingMode: 'halfEven' },
    { minimumFractionDigits: 2, maximumFractionDigits: 2, roundingIncrement: 5 },
  ]) {
    const format = new Intl.NumberFormat(locale, options);
    for (const value of [0, 1, 2.5, -0.0042, 1.005, 1234.567, -21000, 999999, 1234567890, NaN]) {
      note([options, value], () => format.format(value));
    }
    note([options, 'parts'], () => format.formatToParts(-12345.6));
  }
  for (const fields of [
    {},
    { dateStyle: 'full', timeStyle: 'long' },
    { dateStyle: 'long' },
    { dateStyle: 'medium', timeStyle: 'short' },
    { dateStyle: 'short', timeStyle: 'medium', hour12: false },
    { timeStyle: 'short', hour12: true },
    { year: numeric, month: two, day: two },
    { year: two, month: numeric, day: numeric },
    { year: numeric, month: two, day: two, hour: two, minute: two, second: two, hour12: false },
    { weekday: 'long', year: numeric, month: 'long', day: numeric },
    { weekday: 'short', month: 'short', day: numeric, hour: numeric, minute: two },
    { year: numeric, month: 'short', day: two },
    { year: numeric, month: 'long' },
    { month: 'long' },
    { month: 'short' },
    { weekday: 'long' },
    { hour: two, minute: two },
    { hour: numeric, hour12: true },
    { hour: numeric, minute: numeric, timeZoneName: 'short' },
    { minute: two, second: two, fractionalSecondDigits: 3 },
    { timeZoneName: 'long' },
    { timeZoneName: 'longOffset' },
  ]) {
    for (const [time, timeZone] of [
      ['2024-02-01T05:04:03.210Z', 'America/New_York'],
      ['2023-09-24T13:00:09Z', 'Europe/Berlin'],
      ['1999-12-31T20:30:00Z', 'Asia/Kolkata'],
    ]) {
      note([fields, timeZone], () => new Date(time).toLocaleString(locale, { ...fields, timeZone, calendar: 'gregory' }));
    }
  }
  const day = new Date('2024-02-01T15:04:03Z');
  note(['date'], () => day.toLocaleDateString(locale, { timeZone: 'UTC', calendar: 'gregory' }));
  note(['time'], () => day.toLocaleTimeString(locale, { timeZone: '+05:45', calendar: 'gregory' }));
  note(['parts'], () => new Intl.DateTimeFormat(locale, { timeZone: 'UTC', dateStyle: 'long', calendar: 'gregory' }).formatToParts(day));
  note(['order'], () => ['b', 'Å', 'a', 'Z', 'ch', 'd', 'ñ', 'é', 'я', '茶', '10', '9'].sort(new Intl.Collator(locale).compare));
  note(['plural'], () => [0, 1, 1.5, 2, 5, 11, 21, 1e6].map(value => new Intl.PluralRules(locale).select(value)));
  note(['ordinal'], () => [1, 2, 3, 11, 22].map(value => new Intl.PluralRules(locale, { type: 'ordinal' }).select(value)));
  note(['ago'], () => [-1, 0, 2, -5, 1500].map(value => new Intl.RelativeTimeFormat(locale, { numeric: 'auto' }).format(value, 'days')));
  note(['list'], () => [['a'], ['a', 'i'], ['a', 'b', 'c', 'd']].map(list => new Intl.ListFormat(locale).format(list)));
  note(['region'], () => new Intl.DisplayNames(locale, { type: 'region' }).of('DE'));
  note(['language'], () => new Intl.DisplayNames(locale, { type: 'language' }).of('it-CH'));
  note(['words'], () => [...new Intl.Segmenter(locale, { granularity: 'word' }).segment("It's 3.5 👍🏽!")].map(it => it.segment));
  note(['likely'], () => String(new Intl.Locale(locale).maximize()));
  return found;
}

const differences = [];
for (const locale of LOCALES) {
  const [ours, theirs] = [formatsOf(locale), await page.evaluate(formatsOf, locale)];
  if (Object.keys(theirs).length < 200) throw new Error('too few formats were compared');
  for (const key in theirs) if (ours[key] !== theirs[key]) differences.push(`${key}: ${ours[key]}, not ${theirs[key]}`);
}
return differences;
