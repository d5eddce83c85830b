//! Reading input files, as people save them, one row at a time.

mod delimited;
mod formulas;
mod intake;
mod json;
mod shape;
mod sheet;
mod since;
mod sitemap;
mod sitemaps;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod workbook;

use std::{
    fmt,
    fs::File,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use flate2::read::MultiGzDecoder;
pub(crate) use intake::{Intake, host_of, page_of};
pub(crate) use json::deliver as deliver_json;
pub use shape::{RowShape, with_scheme};
pub use since::Since;
pub use sitemaps::Sitemaps;
use tabwarden_config::Limit;
use tabwarden_protocol::Input;

use crate::Error;

/// The file of `--input`, and how to read it.
#[derive(Clone, Default)]
pub struct InputFile {
    /// `-` is stdin.
    pub path: PathBuf,
    /// A label of the Encoding Standard, for text that is not UTF-8 and has no byte order mark.
    pub encoding: Option<String>,
    pub sheet: Option<String>,
    /// From 1.
    pub header_line: Option<u64>,
    /// The column that holds each row's address, if that is not `url`.
    pub url_column: Option<String>,
    /// For a sitemap.
    pub since: Option<Since>,
}

/// Where a row stands in its file, from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Line(u64),
    Item(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Item(number) => write!(f, "item {number}"),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Row {
    pub place: Place,
    pub fields: Input,
    /// Why the row cannot be a job.
    pub defect: Option<String>,
}

/// Why reading ended early.
pub(crate) enum Stop {
    /// The reader wants no more rows.
    Enough,
    /// What is wrong with the file as a whole.
    Unreadable(String),
    Failed(Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

/// Takes what a file holds.
pub(crate) trait Sink {
    fn row(&mut self, row: Row) -> Result<(), Stop>;

    /// A choice made in reading the file, which the user should be able to check.
    fn note(&mut self, note: String);

    /// Rows that the user asked to have left out. `why` follows their number.
    fn left_out(&mut self, _count: u64, _why: &str) {}
}

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
const OLE_SIGNATURE: &[u8] = b"\xD0\xCF\x11\xE0";
const GZIP_SIGNATURE: &[u8] = b"\x1F\x8B";
const SHEET: &str = "--sheet";
const HEADER_LINE: &str = "--header-line";
const ENCODING: &str = "--encoding";
const SINCE: &str = "--since";
const NOT_UTF8: &str =
    "it is not UTF-8 text; save the file as UTF-8, or name its encoding, as in --encoding windows-1252";

impl InputFile {
    pub(crate) fn name(&self) -> String {
        if self.is_stdin() { "stdin".into() } else { self.path.display().to_string() }
    }

    fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    fn has_extension(&self, extensions: &[&str]) -> bool {
        let is_packed = self.path.extension().is_some_and(|own| own.eq_ignore_ascii_case("gz"));
        let name = if is_packed { self.path.with_extension("") } else { self.path.clone() };
        name.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
    }

    /// All rows of a file that is short, as a list of sites is. A bad row is an error here.
    pub fn rows(&self, longest_row: Limit, most: usize) -> crate::Result<Vec<Input>> {
        struct Gathered(Vec<Input>, usize);

        impl Sink for Gathered {
            fn row(&mut self, Row { place, fields, defect }: Row) -> Result<(), Stop> {
                let too_many = (self.0.len() == self.1).then(|| format!("there are over {} rows", self.1));
                self.0.push(fields);
                defect.or(too_many).map_or(Ok(()), |defect| Err(Stop::Unreadable(format!("{place}: {defect}"))))
            }

            fn note(&mut self, _: String) {}
        }

        let mut gathered = Gathered(Vec::new(), most);
        self.read(longest_row, &mut gathered).map(|()| gathered.0)
    }

    pub(crate) fn read(&self, longest_row: Limit, sink: &mut dyn Sink) -> crate::Result<()> {
        match self.read_any(longest_row, sink) {
            Ok(()) | Err(Stop::Enough) => Ok(()),
            Err(Stop::Unreadable(reason)) => Err(Error::Refused(format!("cannot read {}: {reason}", self.name()))),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    fn read_any(&self, longest_row: Limit, sink: &mut dyn Sink) -> Result<(), Stop> {
        let mut bytes: Box<dyn Read> =
            if self.is_stdin() { Box::new(io::stdin().lock()) } else { Box::new(File::open(&self.path)?) };
        let (mut signature, mut is_packed) = (Vec::new(), false);
        bytes.by_ref().take(ZIP_SIGNATURE.len() as u64).read_to_end(&mut signature)?;
        if signature.starts_with(GZIP_SIGNATURE) {
            bytes = Box::new(MultiGzDecoder::new(io::Cursor::new(std::mem::take(&mut signature)).chain(bytes)));
            bytes.by_ref().take(ZIP_SIGNATURE.len() as u64).read_to_end(&mut signature)?;
            is_packed = true;
        }
        let mut bytes = signature.as_slice().chain(bytes);
        match signature.as_slice() {
            ZIP_SIGNATURE if self.since.is_some() => self.refuse_options_but(&[SHEET, HEADER_LINE], "a workbook"),
            ZIP_SIGNATURE if !is_packed && !self.is_stdin() && self.path.is_file() => {
                workbook::read(File::open(&self.path)?, self, sink)
            }
            ZIP_SIGNATURE => {
                // An archive is read from its end, which a pipe cannot give.
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut bytes, &mut copy)?;
                copy.rewind()?;
                workbook::read(copy, self, sink)
            }
            OLE_SIGNATURE => Err(Stop::Unreadable(
                "it is an old .xls workbook or has a password; save it as .xlsx or .csv, with none".into(),
            )),
            _ => {
                let text = text::Text::open(bytes, self.encoding.as_deref(), longest_row)?;
                let looks_like_json = text.head().trim_start().starts_with(['[', '{']);
                if self.has_extension(&["json", "jsonl", "ndjson"]) || looks_like_json && !self.is_named_a_table() {
                    self.refuse_options_but(&[ENCODING], "JSON")?;
                    json::read(text, self, sink)
                } else if sitemap::is_markup(&text.head(), self) {
                    self.refuse_options_but(&[ENCODING, SINCE], "XML")?;
                    sitemap::read(text, self.since, sink)
                } else {
                    self.refuse_options_but(&[ENCODING, HEADER_LINE], "text")?;
                    delimited::read(text, self, sink)
                }
            }
        }
    }

    fn refuse_options_but(&self, usable: &[&str], kind: &str) -> Result<(), Stop> {
        let options = [
            (SHEET, self.sheet.is_some()),
            (HEADER_LINE, self.header_line.is_some()),
            (ENCODING, self.encoding.is_some()),
            (SINCE, self.since.is_some()),
        ];
        match options.iter().find(|(option, is_given)| *is_given && !usable.contains(option)) {
            Some((option, _)) => {
                Err(Stop::Unreadable(format!("it is {kind}, to which {option} does not apply; leave that out")))
            }
            None => Ok(()),
        }
    }

    fn is_named_a_table(&self) -> bool {
        self.has_extension(&["csv", "tsv"])
    }
}

/// Without the spaces, visible or not, that pasting leaves around a name or an address.
fn tidy(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
}

/// A line that wraps text which was copied from a chat or from Markdown.
fn is_code_fence(line: &str) -> bool {
    tidy(line).strip_prefix("```").is_some_and(|language| language.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

fn is_url_name(name: &str) -> bool {
    tidy(name).eq_ignore_ascii_case("url")
}
