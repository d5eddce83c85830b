//! JSON: job records, or flat rows.

use std::io::{self, BufWriter, Write};

use super::{Jobs, Table, cell::Cell};
use crate::{Error, Result};

pub(super) type Failed<'a> = &'a dyn Fn(io::Error) -> Error;

/// Values on a line each, with or without the punctuation of an array.
pub(super) struct Values<W: Write> {
    to: BufWriter<W>,
    is_array: bool,
    is_first: bool,
}

impl<W: Write> Values<W> {
    pub fn new(to: W, is_array: bool) -> Self {
        Self { to: BufWriter::with_capacity(1 << 16, to), is_array, is_first: true }
    }

    fn add(&mut self, write: impl FnOnce(&mut BufWriter<W>) -> io::Result<()>) -> io::Result<()> {
        let is_first = std::mem::take(&mut self.is_first);
        if self.is_array {
            self.to.write_all(if is_first { b"[\n" } else { b",\n" })?;
        }
        write(&mut self.to)?;
        if self.is_array { Ok(()) } else { self.to.write_all(b"\n") }
    }

    fn finish(mut self) -> io::Result<()> {
        if self.is_array {
            self.to.write_all(if self.is_first { b"[\n]\n" } else { b"\n]\n" })?;
        }
        self.to.flush()
    }

    pub fn records(mut self, jobs: Jobs, failed: Failed) -> Result<()> {
        jobs(&mut |job| self.add(|to| Ok(serde_json::to_writer(to, &job.record)?)).map_err(failed))?;
        self.finish().map_err(failed)
    }

    pub fn results(mut self, jobs: Jobs, failed: Failed) -> Result<()> {
        jobs(&mut |job| self.add(|to| Ok(serde_json::to_writer(to, &job.record.result)?)).map_err(failed))?;
        self.finish().map_err(failed)
    }

    pub fn rows(mut self, table: &Table<'_>, failed: Failed) -> Result<()> {
        table.each_row(|_, cells| self.add(|to| write_row(to, table, cells)).map_err(failed))?;
        self.finish().map_err(failed)
    }
}

fn write_row(to: &mut impl Write, table: &Table<'_>, cells: &[Cell<'_>]) -> io::Result<()> {
    to.write_all(b"{")?;
    for (at, (heading, cell)) in table.headings.iter().zip(cells).enumerate() {
        to.write_all(if at == 0 { b"" } else { b"," })?;
        serde_json::to_writer(&mut *to, &heading.name)?;
        to.write_all(b":")?;
        match cell {
            Cell::Empty => to.write_all(b"null")?,
            Cell::Text(text) => serde_json::to_writer(&mut *to, text)?,
            Cell::Json(_) | Cell::Number(_) | Cell::Bool(_) => to.write_all(cell.text().as_bytes())?,
        }
    }
    to.write_all(b"}")
}
