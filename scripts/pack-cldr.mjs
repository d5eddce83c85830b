// Writes sandbox/data/cldr.zip: the part of the Unicode CLDR that `Intl` reads, for the languages of modern coverage.
//
//   npm install --prefix /tmp/cldr fflate@0.8 cldr-{core,bcp47}@48.2 cldr-{dates,numbers,units,misc,localenames}-full@48.2
//   node scripts/pack-cldr.mjs /tmp/cldr
//
// `SECTION/LOCALE` holds what differs from the parent locale, with null for what it lacks. Other entries are shared.
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';

const modules = resolve(process.argv[2], 'node_modules');
const { zipSync } = createRequire(`${modules}/`)('fflate');

/** The units that ECMA-402 allows. */
const UNITS = (
  'acre bit byte celsius centimeter day degree fahrenheit fluid-ounce foot gallon gigabit gigabyte gram hectare hour ' +
  'inch kilobit kilobyte kilogram kilometer liter megabit megabyte meter microsecond mile mile-scandinavian milliliter ' +
  'millimeter millisecond minute month nanosecond ounce percent petabyte pound second stone terabit terabyte week yard year'
).split(' ');

const read = path => JSON.parse(readFileSync(`${modules}/${path}.json`, 'utf8'));
const supplemental = name => read(`cldr-core/supplemental/${name}`).supplemental;
const isObject = value => typeof value === 'object' && value !== null && !Array.isArray(value);
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v, k)]));
const pick = (object, test) => Object.fromEntries(Object.entries(object).filter(([key]) => test(key)));

/** Drops the alternative forms that ICU does not use, and shortens the keys. */
function tidy(value) {
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([key]) => !/-alt-(?!narrow$|short$)|-case-|^gender$|^_type$/.test(key));
  const short = key => key.replace(/^(unitPattern|relativeTimePattern|displayName|pluralRule)-count-|^\w+-type-/, '');
  return Object.fromEntries(kept.map(([key, inner]) => [short(key), tidy(inner)]));
}

function main(area, locale, file) {
  const path = `cldr-${area}-full/main/${locale}/${file}`;
  return existsSync(`${modules}/${path}.json`) ? read(path).main[locale] : undefined;
}

const SECTIONS = {
  numbers(locale) {
    const { numbers } = main('numbers', locale, 'numbers');
    return tidy(pick(numbers, key => /^(default|minimumGrouping|symbols|decimal|percent|currency|misc)/.test(key)));
  },
  currencies(locale) {
    const { currencies } = tidy(main('numbers', locale, 'currencies').numbers);
    return mapValues(currencies, currency => pick(currency, key => !/Name$|^(zero|one|two|few|many|other)$/.test(key)));
  },
  'currency-names'(locale) {
    const { currencies } = tidy(main('numbers', locale, 'currencies').numbers);
    return mapValues(currencies, currency => pick(currency, key => /Name$|^(zero|one|two|few|many|other)$/.test(key)));
  },
  units(locale) {
    const { long, short, narrow, hms } = tidy(main('units', locale, 'units').units);
    const allowed = ({ per, ...units }) => {
      const named = Object.entries(units).map(([key, forms]) => [key.replace(/^\w+-/, ''), forms]);
      const kept = named.filter(([name]) => name.split('-per-').every(part => UNITS.includes(part)));
      const patterns = mapValues(Object.fromEntries(kept), forms => pick(forms, key => key !== 'displayName'));
      return { per: per.compoundUnitPattern, ...patterns };
    };
    return { ...mapValues({ long, short, narrow }, allowed), clock: hms.durationUnitPattern };
  },
  dates(locale) {
    const calendar = tidy(main('dates', locale, 'ca-gregorian').dates.calendars.gregorian);
    const { availableFormats, appendItems } = calendar.dateTimeFormats;
    const { fields } = main('dates', locale, 'dateFields').dates;
    return {
      ...pick(calendar, key => /^(months|days|dayPeriods|eras|dateFormats|timeFormats)$/.test(key)),
      joins: calendar['dateTimeFormats-atTime'].standard,
      skeletons: pick(availableFormats, key => !/[Qw]/i.test(key)),
      appendItems,
      fieldNames: mapValues(
        pick(fields, key => /^(era|year|month|day|weekday|hour|minute|second|zone)$/.test(key)),
        field => field.displayName,
      ),
    };
  },
  zones(locale) {
    const { zone, metazone, hourFormat, gmtFormat } = main('dates', locale, 'timeZoneNames').dates.timeZoneNames;
    const names = { ...metazone };
    const collect = (node, path) => {
      if (node.long || node.short) names[path.join('/')] = node;
      else for (const [key, inner] of Object.entries(node)) if (isObject(inner)) collect(inner, [...path, key]);
    };
    collect(zone ?? {}, []);
    const specific = ({ long, short }) => [long?.standard, long?.daylight, short?.standard, short?.daylight].join('|');
    return { hourFormat, gmtFormat, names: mapValues(names, specific) };
  },
  fields: locale => tidy(pick(main('dates', locale, 'dateFields').dates.fields, key => !/^(sun|mon|tue|wed|thu|fri|sat)\b|Of/.test(key))),
  lists: locale => tidy(main('misc', locale, 'listPatterns').listPatterns),
  names(locale) {
    const part = (file, key = file) => tidy(main('localenames', locale, file)?.localeDisplayNames[key] ?? {});
    const patterns = part('localeDisplayNames', 'localeDisplayPattern');
    return { language: part('languages'), region: part('territories'), script: part('scripts'), patterns };
  },
};

function difference(value, base) {
  if (!isObject(value) || !isObject(base)) return JSON.stringify(value) === JSON.stringify(base) ? undefined : value;
  const keys = Object.keys({ ...base, ...value });
  const changes = keys.map(key => [key, key in value ? difference(value[key], base[key]) : null]);
  const kept = changes.filter(([, change]) => change !== undefined);
  return kept.length ? Object.fromEntries(kept) : undefined;
}

const levels = read('cldr-core/coverageLevels').effectiveCoverageLevels;
const isModern = tag => levels[/^[a-z]+(-[A-Z][a-z]{3})?/.exec(tag)[0]] === 'modern';
const locales = readdirSync(`${modules}/cldr-dates-full/main`).filter(tag => isModern(tag) && !/-\w{5,}/.test(tag));
const { parentLocale } = supplemental('parentLocales').parentLocales;
const parentOf = tag => [parentLocale[tag] ?? tag.replace(/-?\w+$/, '')].find(it => locales.includes(it)) ?? '';
const ofLanguages = table => pick(table, tag => locales.includes(tag.split('-')[0]));

function zones() {
  const metazones = {};
  const instant = text => (text ? Date.parse(`${text.replace(' ', 'T')}Z`) : null);
  const collect = (node, path) => {
    if (!Array.isArray(node)) return Object.entries(node).forEach(([key, inner]) => collect(inner, [...path, key]));
    metazones[path.join('/')] = node.map(({ usesMetazone: { _mzone, _from, _to, _dstOffset } }) => {
      const [hours, minutes = 0] = (_dstOffset ?? '').split(':').map(Number);
      return [_mzone, instant(_from), instant(_to), ...(_dstOffset ? [hours * 3600 + minutes * 60] : [])];
    });
  };
  collect(supplemental('metaZones').metaZones.metazoneInfo.timezone, []);
  return metazones;
}

const zoneAliases = Object.values(read('cldr-bcp47/bcp47/timezone').keyword.u.tz)
  .map(zone => zone._alias?.split(' ') ?? [])
  .flatMap(([name, ...aliases]) => aliases.map(alias => [alias, name]));
const rules = (file, type) =>
  mapValues(tidy(ofLanguages(supplemental(file)[`plurals-type-${type}`])), forms =>
    mapValues(forms, rule => rule.split('@')[0].trim()),
  );
const numeric = Object.entries(supplemental('numberingSystems').numberingSystems).filter(([, it]) => it._digits);

const entries = {
  locales: {
    parents: Object.fromEntries(locales.map(tag => [tag, parentOf(tag)])),
    defaults: read('cldr-core/defaultContent').defaultContent.filter(isModern).join(' '),
  },
  digits: Object.fromEntries(numeric.map(([name, system]) => [name, system._digits])),
  'currency-digits': mapValues(supplemental('currencyData').currencyData.fractions, it => Number(it._digits)),
  'unit-names': UNITS,
  cardinal: rules('plurals', 'cardinal'),
  ordinal: rules('ordinals', 'ordinal'),
  'plural-ranges': ofLanguages(supplemental('pluralRanges').plurals),
  hours: mapValues(supplemental('timeData').timeData, it => it._preferred),
  calendars: mapValues(supplemental('calendarPreferenceData').calendarPreferenceData, ([first]) => first),
  'day-periods': ofLanguages(supplemental('dayPeriods').dayPeriodRuleSet),
  metazones: zones(),
  'zone-aliases': Object.fromEntries(zoneAliases),
};
for (const [section, build] of Object.entries(SECTIONS)) {
  const whole = new Map(locales.map(tag => [tag, build(tag)]));
  for (const [tag, data] of whole) entries[`${section}/${tag}`] = difference(data, whole.get(parentOf(tag)));
}

const files = mapValues(
  pick(entries, name => entries[name]),
  value => Buffer.from(JSON.stringify(value)),
);
// A fixed date keeps the archive the same from run to run.
const archive = zipSync(files, { level: 9, mtime: new Date(2000, 0, 1) });
writeFileSync(new URL('../sandbox/data/cldr.zip', import.meta.url), archive);
