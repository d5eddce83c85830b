//! `Intl` and the locale methods.

use serde_json::json;

use crate::harness::{Case, full_browser};

#[test]
fn numbers_dates_and_order_follow_the_locale_and_zone_that_are_asked_for() {
    let script = "const day = new Date('2024-02-01T20:00:00Z'), timeZone = 'Asia/Tokyo';
        return [day.toLocaleDateString('en-GB'), day.toLocaleString('sv-SE', { timeZone }), day.toLocaleTimeString(),
          (1234.5).toLocaleString('de-DE', { style: 'currency', currency: 'EUR' }), 12345678901234567890n.toLocaleString('en-IN'),
          ['z', 'ä', 'a10', 'a2'].sort((a, b) => a.localeCompare(b, 'sv', { numeric: true })).join(), 'i'.toLocaleUpperCase('tr'),
          Intl.DateTimeFormat().resolvedOptions().timeZone]";
    let expected = json!([
        "01/02/2024",
        "2024-02-02 05:00:00",
        "3:00:00 PM",
        "1.234,50\u{a0}€",
        "1,23,45,67,89,01,23,45,67,890",
        "a2,a10,z,ä",
        "İ",
        "America/New_York",
    ]);
    assert_eq!(Case::new().env("TZ", "America/New_York").result(script, &[]), expected);
}

#[test]
fn what_cannot_be_honoured_is_an_error() {
    let script = "const day = new Date(0);
        return [() => day.toLocaleString('en', { timezone: 'UTC' }), () => day.toLocaleString({ timeZone: 'UTC' }),
          () => day.toLocaleString('en', { timeZone: 'Mars/Base' }), () => day.toLocaleString('en_GB'),
          () => day.toLocaleDateString('th'), () => (1).toLocaleString('tlh')]
          .map(call => { try { return call() } catch (error) { return error.code ?? error.name } })";
    let expected = json!(["BAD_INPUT", "BAD_INPUT", "RangeError", "RangeError", "UNSUPPORTED", "UNSUPPORTED"]);
    assert_eq!(Case::new().result(script, &[]), expected);
}

#[test]
fn common_formats_are_those_of_the_browser() {
    let case = Case::new().env("TABWARDEN_BROWSER", &full_browser());
    assert_eq!(case.result(include_str!("intl/compare.js"), &[]), json!([]));
}
