//! CSV with any usual separator, and plain lists of addresses.

use std::io::Read;

use tabwarden_protocol::Input;

use super::{
    InputFile, NOT_UTF8, Place, Row, Sink, Stop, is_code_fence, is_url_name,
    shape::{has_scheme, is_address},
    table::{self, Cells, SAMPLE_ROWS, commonest},
    text::{Text, each_line},
    tidy,
};
use crate::apostrophe;

/// In order of preference.
const SEPARATORS: [u8; 4] = [b'\t', b';', b',', b'|'];
/// A byte that UTF-8 never holds, for a table of one column.
const NO_SEPARATOR: u8 = 0xFF;
/// Follows the file's last line. The parser takes a quote that is never closed in silence, but then swallows this too.
const END_MARK: &str = "\0end\0";

pub(super) fn read(text: Text<'_>, file: &InputFile, sink: &mut dyn Sink) -> Result<(), Stop> {
    let head = text.head();
    // Excel's way to name the separator.
    let declared = head.lines().next().and_then(|line| line.trim_matches('"').strip_prefix("sep=")?.bytes().next());
    let separator = declared.unwrap_or_else(|| likeliest_separator(&head));
    let has_columns = separator == b'\t' || separator != NO_SEPARATOR && file.is_named_a_table();
    if file.header_line.is_none() && !has_columns && is_list_of_addresses(&head) {
        return read_list(text, sink);
    }

    let (reader, meter) = text.into_reader();
    let ending = format!("\n{END_MARK}\n");
    let mut parser = parser(reader.chain(ending.as_bytes()), separator);
    let mut record = csv::ByteRecord::new();
    let rows = std::iter::from_fn(|| {
        meter.row_ended();
        let line = parser.position().line();
        match parser.read_byte_record(&mut record) {
            Err(error) => return Some(Err(Stop::Unreadable(format!("line {line}: {error}")))),
            Ok(more) if !more || record.as_slice() == END_MARK.as_bytes() => return None,
            Ok(_) => {}
        }
        // Counted back from the record's end, since its own position is that of any empty lines before it.
        let line = parser.position().line() - record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
        if record.as_slice().ends_with(ending.as_bytes()) {
            return Some(Err(Stop::Unreadable(format!("line {line} opens a quote that is never closed"))));
        }
        let texts = record.iter().map(|cell| apostrophe::remove(&String::from_utf8_lossy(cell)).to_owned()).collect();
        let defect = record.iter().any(|cell| str::from_utf8(cell).is_err()).then(|| NOT_UTF8.to_owned());
        Some(Ok(Cells { line: line - 1, texts, defect, ..Cells::default() }))
    });
    table::read(rows.skip(usize::from(declared.is_some())), file, sink)
}

fn parser<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text)
}

/// The separator that splits all rows, or else the most, into the same number of cells.
fn likeliest_separator(head: &str) -> u8 {
    let is_lone_url_header = |line: &str| is_url_name(line.trim().trim_matches('"'));
    if head.lines().take(SAMPLE_ROWS).any(is_lone_url_header) {
        return NO_SEPARATOR;
    }
    let score = |separator: u8| {
        let rows: Vec<_> = parser(head.as_bytes(), separator).into_records().flatten().take(SAMPLE_ROWS).collect();
        let rows: Vec<_> = rows.iter().filter(|row| row.iter().any(|cell| !tidy(cell).is_empty())).collect();
        let names_url = rows.iter().any(|row| row.len() > 1 && row.iter().any(is_url_name));
        let first_is_split = rows.first().is_some_and(|row| row.len() > 1);
        let split = || rows.iter().map(|row| row.len()).filter(|&width| width > 1);
        let width = commonest(split())?;
        let agreeing = split().filter(|&own| own == width).count();
        (names_url
            || agreeing >= 2 && agreeing * 2 >= rows.len()
            || first_is_split && (agreeing >= 2 || rows.len() <= 2 || !head.trim_start().starts_with("http")))
        .then_some((names_url, agreeing == rows.len(), agreeing, first_is_split, separator != b'|'))
    };
    let scored = SEPARATORS.into_iter().rev().filter_map(|separator| Some((score(separator)?, separator)));
    scored.max_by_key(|(score, _)| *score).map_or(NO_SEPARATOR, |(_, separator)| separator)
}

/// What a line of a list holds, unless it is empty or a comment.
fn entry(line: &str) -> Option<&str> {
    let line = tidy(line);
    let line = line.strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line);
    Some(line).filter(|line| !line.is_empty() && !line.starts_with('#') && !is_code_fence(line))
}

fn is_list_of_addresses(head: &str) -> bool {
    let entries: Vec<_> = head.lines().filter_map(entry).take(SAMPLE_ROWS).collect();
    // A header such as `product.id` looks like a domain, but the rows below it do not.
    let mostly_addresses = entries.iter().filter(|entry| is_address(entry)).count() * 2 > entries.len();
    entries.first().is_some_and(|first| has_scheme(first) || is_address(first) && mostly_addresses)
}

fn read_list(text: Text<'_>, sink: &mut dyn Sink) -> Result<(), Stop> {
    each_line(text, |number, bytes| {
        let line = String::from_utf8_lossy(bytes);
        let Some(url) = entry(&line) else { return Ok(()) };
        let defect = str::from_utf8(bytes).is_err().then(|| NOT_UTF8.to_owned());
        sink.row(Row { place: Place::Line(number), fields: Input::from_iter([("url".into(), url.into())]), defect })
    })
}
