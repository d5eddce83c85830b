//! CSV that a spreadsheet opens as it was meant.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Write},
};

use super::{Table, cell::Cell};
use crate::{Error, Result, apostrophe};

pub(super) fn write(
    table: &Table<'_>,
    separator: u8,
    file: &mut File,
    failed: &dyn Fn(io::Error) -> Error,
) -> Result<()> {
    // Without the mark, Excel reads the file in the system's legacy encoding.
    file.write_all("\u{feff}".as_bytes()).map_err(failed)?;
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(file);
    let headings = table.headings.iter().map(|heading| inert(&heading.name));
    writer.write_record(headings).map_err(|error| failed(error.into()))?;
    table.each_row(|_, cells| {
        let texts = cells.iter().map(|cell| match cell {
            Cell::Text(text) => inert(text),
            other => other.text().as_bytes().into(),
        });
        writer.write_record(texts).map_err(|error| failed(error.into()))
    })?;
    writer.flush().map_err(failed)
}

fn inert(text: &str) -> Cow<'_, [u8]> {
    match apostrophe::add(text) {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}
