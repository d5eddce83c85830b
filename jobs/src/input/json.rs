//! JSON Lines, a JSON array, or objects that follow each other.

use serde::de::{self, Deserializer};
use serde_json::{Value, value::RawValue};
use tabwarden_protocol::{Input, json::parse_exactly};

use super::{
    InputFile, NOT_UTF8, Place, Row, Sink, Stop, is_code_fence, is_url_name,
    text::{RowMeter, Text, each_line},
    tidy,
};

pub(super) fn read(text: Text<'_>, file: &InputFile, sink: &mut dyn Sink) -> Result<(), Stop> {
    let head = text.head();
    let is_array = head.trim_start().starts_with('[');
    let is_spread_out = head.trim_start().lines().next().is_some_and(|line| line.trim() == "{");
    let has_a_row_a_line = head.lines().any(|line| line.starts_with('{') && line.trim_end().ends_with('}'));
    let one_line_is_not_all =
        || head.trim_start().lines().next().is_some_and(|line| line.trim_end().ends_with(']')) && has_a_row_a_line;
    let by_line = if is_array {
        one_line_is_not_all()
    } else {
        !is_spread_out && (has_a_row_a_line || !file.has_extension(&["json"]))
    };
    if by_line {
        return each_line(text, |number, line| match tidy(&String::from_utf8_lossy(line)) {
            line if line.is_empty() || is_code_fence(line) => Ok(()),
            _ if str::from_utf8(line).is_err() => {
                sink.row(Row { place: Place::Line(number), fields: Input::new(), defect: Some(NOT_UTF8.into()) })
            }
            json => deliver(Place::Line(number), json.trim_end_matches(','), sink),
        });
    }
    let is_utf8 = text.starts_as_utf8();
    let (reader, meter) = text.into_reader();
    let mut items = Items { sink, meter, count: 0, stop: None };
    let mut parser = serde_json::Deserializer::from_reader(reader);
    let parsed = if is_array {
        parser.deserialize_seq(&mut items).and_then(|()| parser.end())
    } else {
        parser.into_iter::<Box<RawValue>>().try_for_each(|item| items.take(&item?))
    };
    match (items.stop, parsed) {
        (Some(stop), _) => Err(stop),
        (None, Err(error)) if error.is_io() => Err(Stop::Unreadable(error.to_string())),
        (None, Err(_)) if !is_utf8 => Err(Stop::Unreadable(NOT_UTF8.into())),
        (None, Err(error)) => Err(Stop::Unreadable(format!("it is not valid JSON: {error}"))),
        (None, Ok(())) => Ok(()),
    }
}

struct Items<'a> {
    sink: &'a mut dyn Sink,
    meter: RowMeter,
    count: u64,
    /// The parser can carry only its own errors out.
    stop: Option<Stop>,
}

impl Items<'_> {
    fn take<E: de::Error>(&mut self, item: &RawValue) -> Result<(), E> {
        self.count += 1;
        self.meter.row_ended();
        self.stop = deliver(Place::Item(self.count), item.get(), self.sink).err();
        if self.stop.is_some() { Err(E::custom("stopped")) } else { Ok(()) }
    }
}

impl<'de> de::Visitor<'de> for &mut Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an array of rows")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        while let Some(item) = array.next_element::<Box<RawValue>>()? {
            self.take(&item)?;
        }
        Ok(())
    }
}

pub(crate) fn deliver(place: Place, json: &str, sink: &mut dyn Sink) -> Result<(), Stop> {
    let (fields, defect) = match parse_exactly(json) {
        Ok(Value::Object(fields)) if fields.contains_key("url") => (fields, None),
        Ok(Value::Object(fields)) => {
            let rename = |(name, value): (String, _)| (if is_url_name(&name) { "url".into() } else { name }, value);
            (fields.into_iter().map(rename).collect(), None)
        }
        Ok(Value::String(url)) => (Input::from_iter([("url".to_owned(), url.into())]), None),
        Ok(_) => (Input::new(), Some("a row must be an object, or a URL in quotes".to_owned())),
        Err(error) => (Input::new(), Some(format!("it is not valid JSON: {error}").replace(" at line 1 ", " at "))),
    };
    sink.row(Row { place, fields, defect })
}
