//! A text file as UTF-8 with `\n` line ends, whose start can be looked at before it is read.

use std::{
    borrow::Cow,
    cell::Cell,
    io::{self, BufRead, BufReader, Read},
    rc::Rc,
};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use tabwarden_config::Limit;

use super::Stop;

const HEAD_BYTES: u64 = 256 * 1024;

pub(super) struct Text<'a> {
    head: Vec<u8>,
    rest: UnixLines<Box<dyn Read + 'a>>,
    longest_row: Limit,
}

impl<'a> Text<'a> {
    pub fn open(bytes: impl Read + 'a, encoding: Option<&str>, longest_row: Limit) -> Result<Self, Stop> {
        let unknown = |label| Stop::Unreadable(format!("there is no encoding `{label}`; try one such as windows-1252"));
        let encoding = encoding.map(|label| Encoding::for_label(label.as_bytes()).ok_or_else(|| unknown(label)));
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding.transpose()?)
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(bytes);
        let mut rest = UnixLines {
            text: Box::new(decoded) as Box<dyn Read>,
            after_return: false,
            is_unix: None,
            is_quoted: false,
        };
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        if head.iter().take(64).filter(|&&byte| byte == 0).count() > 1 {
            return Err(Stop::Unreadable(
                "it is not UTF-8 text; save it as CSV, XLSX or JSON, or name its encoding, as in --encoding utf-16le"
                    .into(),
            ));
        }
        Ok(Self { head, rest, longest_row })
    }

    pub fn head(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.head)
    }

    pub fn starts_as_utf8(&self) -> bool {
        str::from_utf8(&self.head).err().is_none_or(|error| error.error_len().is_none())
    }

    /// The whole text. Reading fails once a row is too long, so the caller tells the meter where each one ends.
    pub fn into_reader(self) -> (impl BufRead + 'a, RowMeter) {
        let meter = RowMeter::default();
        let text = io::Cursor::new(self.head).chain(self.rest);
        (BufReader::new(Metered { text, meter: meter.clone(), longest_row: self.longest_row }), meter)
    }
}

struct UnixLines<R> {
    text: R,
    after_return: bool,
    /// Whether the first line ended with a bare `\n`. In such a file, a `\r` between quotes is part of a value.
    is_unix: Option<bool>,
    is_quoted: bool,
}

impl<R: Read> Read for UnixLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read, mut kept) = (self.text.read(buffer)?, 0);
            for at in 0..read {
                let byte = buffer[at];
                self.is_quoted ^= byte == b'"';
                if matches!(byte, b'\r' | b'\n') {
                    self.is_unix.get_or_insert(byte == b'\n');
                }
                let is_return = byte == b'\r' && !(self.is_quoted && self.is_unix == Some(true));
                if !(byte == b'\n' && self.after_return) {
                    buffer[kept] = if is_return { b'\n' } else { byte };
                    kept += 1;
                }
                self.after_return = is_return;
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}

/// The bytes read since the last row ended.
#[derive(Clone, Default)]
pub(super) struct RowMeter(Rc<Cell<usize>>);

impl RowMeter {
    pub fn row_ended(&self) {
        self.0.set(0);
    }
}

struct Metered<R> {
    text: R,
    meter: RowMeter,
    longest_row: Limit,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.meter.0.get() > self.longest_row.as_usize() {
            return Err(io::Error::other(self.longest_row.exceeded("one row (is a quote left open?)")));
        }
        let read = self.text.read(buffer)?;
        self.meter.0.update(|bytes| bytes + read);
        Ok(read)
    }
}

/// Calls `each` with the number and the bytes of every line.
pub(super) fn each_line(text: Text<'_>, mut each: impl FnMut(u64, &[u8]) -> Result<(), Stop>) -> Result<(), Stop> {
    let (mut reader, meter) = text.into_reader();
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        match reader.read_until(b'\n', &mut line) {
            Ok(0) => break,
            Ok(_) => each(number, &line)?,
            Err(error) => return Err(Stop::Unreadable(format!("line {number}: {error}"))),
        }
        meter.row_ended();
    }
    Ok(())
}
