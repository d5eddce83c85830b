//! One sheet of an XLSX workbook, with each cell as text.

use std::{
    fs::File,
    io::{BufReader, Read, Seek},
};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::{
    InputFile, Sink, Stop, is_url_name,
    table::{self, Cells},
};

const MOST_COLUMNS: u32 = 16_384;
/// How many cells of each sheet are looked at to choose one.
const SAMPLE_CELLS: usize = 500;

impl From<XlsxError> for Stop {
    fn from(error: XlsxError) -> Self {
        Self::Unreadable(format!("it is not a whole XLSX workbook ({error}); save it as .xlsx or .csv"))
    }
}

pub(super) fn read(bytes: File, file: &InputFile, sink: &mut dyn Sink) -> Result<(), Stop> {
    let mut workbook = Xlsx::new(BufReader::new(bytes))?;
    let sheet = choose_sheet(&mut workbook, file, sink)?;
    let mut cells = workbook.worksheet_cells_reader(&sheet)?;
    // Postal codes and article numbers are often numbers that a format such as `00000` pads.
    let padded_widths: Vec<usize> = (cells.styles().iter())
        .map(|style| style.number_format.as_ref().map_or("", |format| &format.format_code))
        .map(|code| if code.bytes().all(|byte| byte == b'0') { code.len() } else { 0 })
        .collect();
    let mut open_row: Option<Cells> = None;
    let mut is_read = false;
    let rows = std::iter::from_fn(|| {
        while !is_read {
            let (cell, style) = match cells.next_cell_with_style_id() {
                Ok(Some(cell)) => cell,
                Ok(None) => {
                    is_read = true;
                    break;
                }
                Err(error) => return Some(Err(error.into())),
            };
            let (line, column) = (u64::from(cell.get_position().0) + 1, cell.get_position().1);
            if *cell.get_value() == DataRef::Empty || column >= MOST_COLUMNS {
                continue;
            }
            let ended = open_row.take_if(|row| row.line != line);
            let row = open_row.get_or_insert_with(|| Cells { line, texts: Vec::new(), defect: None });
            row.texts.resize(row.texts.len().max(column as usize + 1), String::new());
            row.texts[column as usize] = text_of(cell.get_value(), padded_widths.get(style).copied().unwrap_or(0));
            if let DataRef::Error(error) = cell.get_value() {
                row.defect = Some(format!("a cell holds the error {error}; mend its formula"));
            }
            if ended.is_some() {
                return ended.map(Ok);
            }
        }
        open_row.take().map(Ok)
    });
    // A sheet has no separator to misplace, so a value beyond the header is a column with no name.
    let rows = rows.map(|row: Result<Cells, Stop>| row.map(with_margin));
    table::read(rows, file, sink)
}

fn with_margin(mut row: Cells) -> Cells {
    const MARGIN: usize = 8;
    row.texts.resize(row.texts.len() + MARGIN, String::new());
    row
}

/// The sheet that was asked for, or else the first visible one that has a `url` column, or that holds anything.
fn choose_sheet<R: Read + Seek>(workbook: &mut Xlsx<R>, file: &InputFile, sink: &mut dyn Sink) -> Result<String, Stop> {
    let sheets: Vec<_> =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    let names = sheets.iter().map(|sheet| sheet.name.as_str()).collect::<Vec<_>>().join(", ");
    if let Some(wanted) = &file.sheet {
        let sheet = sheets.into_iter().find(|sheet| sheet.name.trim().to_lowercase() == wanted.trim().to_lowercase());
        let missing = || Stop::Unreadable(format!("it has no sheet `{wanted}`; its sheets are {names}"));
        return sheet.map(|sheet| sheet.name).ok_or_else(missing);
    }
    let mut used = Vec::new();
    for sheet in sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let mut cells = workbook.worksheet_cells_reader(&sheet.name)?;
        let (mut filled, mut names_url) = (0, false);
        while filled < SAMPLE_CELLS
            && let Some(cell) = cells.next_cell()?
        {
            filled += usize::from(*cell.get_value() != DataRef::Empty);
            names_url |= is_url_name(&text_of(cell.get_value(), 0));
        }
        used.extend((filled > 0).then_some((sheet.name, names_url)));
    }
    used.sort_by_key(|(_, names_url)| !names_url);
    if let [(first, _), _, ..] = used.as_slice() {
        sink.note(format!("read only the sheet `{first}` (of {names}); --sheet NAME picks another"));
    }
    used.into_iter().next().map(|(name, _)| name).ok_or(Stop::Enough)
}

fn text_of(value: &DataRef<'_>, padded_width: usize) -> String {
    match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Int(number) => format!("{number:0padded_width$}"),
        DataRef::Float(number) if number.fract() == 0.0 => format!("{number:0padded_width$}"),
        // Spreadsheets show 15 digits, which hides the noise of 0.1 + 0.2.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Bool(true) => "TRUE".into(),
        DataRef::Bool(false) => "FALSE".into(),
        DataRef::DateTime(moment) => iso_text(moment),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}

fn iso_text(moment: &ExcelDateTime) -> String {
    if moment.is_duration() || moment.as_f64() < 1.0 {
        let seconds = (moment.as_f64() * 86_400.0).round() as u64;
        return format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
        }
    }
}
