//! What `js/intl` is built on: language tags, collation, case, segments, time zones and the CLDR's data. All of it is
//! in the binary, since a guest process can read no file.

use std::{
    io::{self, Cursor},
    sync::{LazyLock, OnceLock},
};

use icu_casemap::CaseMapper;
use icu_collator::{
    CollatorBorrowed,
    options::{AlternateHandling, CaseLevel, CollatorOptions, Strength},
};
use icu_locale::{Locale, LocaleCanonicalizer, LocaleExpander};
use icu_segmenter::{GraphemeClusterSegmenter, SentenceSegmenter, WordSegmenter};
use jiff::{Timestamp, tz::TimeZoneDatabase};
use rquickjs::{Ctx, Exception, Function, Object, Result, convert::List, function::Func};
use zip::ZipArchive;

/// Written by `scripts/pack-cldr.mjs`.
static CLDR: LazyLock<ZipArchive<Cursor<&[u8]>>> = LazyLock::new(|| {
    ZipArchive::new(Cursor::new(&include_bytes!("../../data/cldr.zip")[..])).expect("the embedded archive is whole")
});

static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

/// The name of the zone that `Date` uses. It is read before the guest process is jailed.
pub static LOCAL_ZONE: OnceLock<String> = OnceLock::new();

pub fn install(native: &Object) -> Result<()> {
    native.set("data", Func::from(|name: String| io::read_to_string(CLDR.clone().by_name(&name).ok()?).ok()))?;
    native.set("canonicalize", Func::from(canonicalize))?;
    native.set("likely", Func::from(likely))?;
    native.set("collator", Func::from(collator))?;
    native.set("changeCase", Func::from(change_case))?;
    native.set("segment", Func::from(segment))?;
    native.set("localZone", Func::from(|| LOCAL_ZONE.get().cloned()))?;
    native.set("zoneName", Func::from(|name: String| ZONES.get(&name).ok()?.iana_name().map(str::to_owned)))?;
    native.set("zoneOffset", Func::from(zone_offset))
}

fn canonicalize(tag: String) -> Option<String> {
    let mut locale: Locale = tag.parse().ok()?;
    LocaleCanonicalizer::new_extended().canonicalize(&mut locale);
    Some(locale.to_string())
}

/// The tag with its likely script and region added, or else taken away.
fn likely(tag: String, add: bool) -> Option<String> {
    let (mut locale, expander) = (tag.parse::<Locale>().ok()?, LocaleExpander::new_extended());
    _ = if add { expander.maximize(&mut locale.id) } else { expander.minimize(&mut locale.id) };
    Some(locale.to_string())
}

/// The comparison, whether it ignores punctuation, and which case comes first.
fn collator<'js>(
    ctx: Ctx<'js>,
    tag: String,
    sensitivity: String,
    ignore_punctuation: Option<bool>,
) -> Result<List<(Function<'js>, bool, &'static str)>> {
    let mut options = CollatorOptions::default();
    options.strength = Some(match &*sensitivity {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    options.alternate_handling = ignore_punctuation
        .map(|ignore| if ignore { AlternateHandling::Shifted } else { AlternateHandling::NonIgnorable });
    let collator = tag.parse::<Locale>().ok().and_then(|locale| CollatorBorrowed::try_new(locale.into(), options).ok());
    let collator = collator.ok_or_else(|| Exception::throw_range(&ctx, &format!("{tag} has no collation")))?;
    let resolved = collator.resolved_options();
    let compare = Function::new(ctx, move |left: String, right: String| collator.compare(&left, &right) as i32)?;
    Ok(List((compare, resolved.alternate_handling == AlternateHandling::Shifted, resolved.case_first.as_str())))
}

fn change_case(text: String, tag: String, upper: bool) -> Option<String> {
    let (mapper, language) = (CaseMapper::new(), tag.parse::<Locale>().ok()?.id);
    let changed =
        if upper { mapper.uppercase_to_string(&text, &language) } else { mapper.lowercase_to_string(&text, &language) };
    Some(changed.into_owned())
}

/// Where each segment ends, in UTF-16 units. The end of a word or a number is negated.
fn segment(text: String, granularity: String) -> Vec<i32> {
    let units: Vec<u16> = text.encode_utf16().collect();
    let end = |end: usize| end as i32;
    match &*granularity {
        "word" => {
            let ends = WordSegmenter::new_for_non_complex_scripts(Default::default()).segment_utf16(&units);
            let signed =
                ends.iter_with_word_type().map(|(at, kind)| if kind.is_word_like() { -end(at) } else { end(at) });
            signed.skip(1).collect()
        }
        "sentence" => SentenceSegmenter::new(Default::default()).segment_utf16(&units).skip(1).map(end).collect(),
        _ => GraphemeClusterSegmenter::new().segment_utf16(&units).skip(1).map(end).collect(),
    }
}

/// The seconds that a zone is ahead of UTC at an instant, and whether that is daylight saving time.
fn zone_offset(name: String, epoch_seconds: f64) -> Option<List<(i32, bool)>> {
    let zone = ZONES.get(&name).ok()?;
    let info = zone.to_offset_info(Timestamp::from_second(epoch_seconds as i64).ok()?);
    Some(List((info.offset().seconds(), info.dst().is_dst())))
}
