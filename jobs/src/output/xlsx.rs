//! A workbook for people: a frozen bold header with a filter, fitted columns, real numbers and links.

use std::{fs::File, path::Path};

use rust_xlsxwriter::{Color, Format, FormatAlign, FormatBorder, Url, Workbook, Worksheet, XlsxError};

use super::{
    Table,
    amounts::Amounts,
    cell::Cell,
    folder_of,
    table::{Heading, WIDEST},
};
use crate::{Error, Result};

const MOST_ROWS: u64 = 1_048_576;
/// In UTF-16 units.
const LONGEST_TEXT: usize = 32_767;
/// Excel calls a sheet with more links damaged. Further addresses are plain text.
const MOST_LINKS: u32 = 65_530;
const LONGEST_LINK: usize = 2_000;
/// A spreadsheet would round away the end of a longer whole number, such as an id.
const MOST_DIGITS: usize = 15;

pub(super) fn write(table: &Table<'_>, has_numbers: bool, file: &mut File, path: &Path) -> Result<()> {
    let refuse = |reason: String| Error::Refused(format!("cannot write {}: {reason}", path.display()));
    let failed = |error: XlsxError| refuse(error.to_string());
    let (mut rows, mut amounts) = (0, vec![Amounts::new(); if has_numbers { table.headings.len() } else { 0 }]);
    table.each_row(|_, cells| {
        rows += 1;
        amounts.iter_mut().zip(cells).for_each(|(column, cell)| column.add(cell.text()));
        Ok(())
    })?;
    let formats = Vec::from_iter(amounts.iter().map(|column| Some(Format::new().set_num_format(column.format()?))));
    if rows >= MOST_ROWS {
        return Err(refuse(format!(
            "a sheet holds {MOST_ROWS} rows, and there are {rows} and a header; export to .csv"
        )));
    }
    let mut workbook = Workbook::new();
    // The temporary folder may be in memory, and the sheet's XML is many times the size of the workbook.
    workbook.set_tempdir(folder_of(path)).map_err(failed)?;
    let sheet = workbook.add_worksheet_with_constant_memory().map_err(failed)?;
    write_header(sheet, table, rows).map_err(failed)?;

    let mut writer = CellWriter {
        sheet,
        whole_number: Format::new().set_num_format("0"),
        // Without these, LibreOffice shows 1 for true, and only the last of several lines.
        truth: Format::new().set_num_format(r#""TRUE";"TRUE";"FALSE""#).set_align(FormatAlign::Center),
        lines: Format::new().set_align(FormatAlign::Top),
        links: 0,
    };
    let mut row = 0;
    table.each_row(|index, cells| {
        row += 1;
        for (column, cell) in cells.iter().enumerate() {
            if cell.text().len() > LONGEST_TEXT && cell.text().encode_utf16().count() > LONGEST_TEXT {
                return Err(refuse(format!(
                    "`{}` of job {index} is longer than the {LONGEST_TEXT} characters that a cell holds; \
                     export to .csv, or leave it out with --columns",
                    table.headings[column].name
                )));
            }
            let format = formats.get(column).and_then(Option::as_ref).filter(|_| matches!(cell, Cell::Text(_)));
            match format.and_then(|format| Some((amounts[column].value(cell.text())?, format))) {
                Some((number, format)) => {
                    writer.sheet.write_number_with_format(row, column as u16, number, format).map(drop)
                }
                None => writer.write(row, column as u16, cell),
            }
            .map_err(failed)?;
        }
        Ok(())
    })?;
    workbook.save_to_writer(file).map_err(failed)
}

fn write_header(sheet: &mut Worksheet, table: &Table<'_>, rows: u64) -> Result<(), XlsxError> {
    const FILTER_BUTTON: usize = 3;
    let style = Format::new()
        .set_bold()
        .set_background_color(Color::RGB(0xE8EDF3))
        .set_border_bottom(FormatBorder::Thin)
        .set_align(FormatAlign::Left);
    sheet.set_name("Results")?.set_freeze_panes(1, 0)?;
    sheet.autofilter(0, 0, rows as u32, table.headings.len().saturating_sub(1) as u16)?;
    for (column, Heading { name: heading, width, .. }) in (0..).zip(&table.headings) {
        let width = (heading.chars().count() + FILTER_BUTTON).max(*width).min(WIDEST) + 2;
        sheet.set_column_width(column, width as f64)?.write_string_with_format(0, column, heading, &style)?;
    }
    Ok(())
}

struct CellWriter<'a> {
    sheet: &'a mut Worksheet,
    whole_number: Format,
    truth: Format,
    lines: Format,
    links: u32,
}

impl CellWriter<'_> {
    fn write(&mut self, row: u32, column: u16, cell: &Cell<'_>) -> Result<(), XlsxError> {
        match cell {
            Cell::Empty => Ok(()),
            Cell::Bool(value) => self.sheet.write_boolean_with_format(row, column, *value, &self.truth).map(drop),
            Cell::Number(digits) => self.write_number(row, column, digits),
            Cell::Text(text) if self.write_link(row, column, text) => Ok(()),
            Cell::Text(text) if text.contains('\n') => {
                self.sheet.write_string_with_format(row, column, &**text, &self.lines).map(drop)
            }
            Cell::Text(text) | Cell::Json(text) => self.sheet.write_string(row, column, &**text).map(drop),
        }
    }

    fn write_number(&mut self, row: u32, column: u16, text: &str) -> Result<(), XlsxError> {
        let digits = text.trim_start_matches('-');
        let whole_digits = if digits.bytes().all(|byte| byte.is_ascii_digit()) { digits.len() } else { 0 };
        match text.parse::<f64>() {
            // The general format would show a barcode as 4.00638E+12.
            Ok(number) if (12..=MOST_DIGITS).contains(&whole_digits) => {
                self.sheet.write_number_with_format(row, column, number, &self.whole_number)
            }
            Ok(number) if whole_digits <= MOST_DIGITS && number.is_finite() => {
                self.sheet.write_number(row, column, number)
            }
            _ => self.sheet.write_string(row, column, text),
        }
        .map(drop)
    }

    /// Whether `text` became a link.
    fn write_link(&mut self, row: u32, column: u16, text: &str) -> bool {
        let is_written = self.links < MOST_LINKS
            && (text.starts_with("https://") || text.starts_with("http://"))
            && text.len() <= LONGEST_LINK
            && !text.contains(|c: char| c.is_whitespace() || c.is_control())
            && url::Url::parse(text).is_ok()
            && self.sheet.write_url(row, column, Url::new(text).set_text(text)).is_ok();
        self.links += u32::from(is_written);
        is_written
    }
}
