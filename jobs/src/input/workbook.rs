//! Opening an XLSX workbook, and choosing its sheet.

use std::{
    fs::File,
    io::{BufReader, Read, Seek},
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::{
    HEADER_LINE, InputFile, SHEET, Sink, Stop, formulas, is_url_name,
    sheet::{self, text_of},
    table,
};

/// How many cells of each sheet are looked at to choose one.
const SAMPLE_CELLS: usize = 500;

impl From<XlsxError> for Stop {
    fn from(error: XlsxError) -> Self {
        Self::Unreadable(format!("it is not a whole XLSX workbook ({error}); save it as .xlsx or .csv"))
    }
}

pub(super) fn read(mut bytes: File, file: &InputFile, sink: &mut dyn Sink) -> Result<(), Stop> {
    file.refuse_options_but(&[SHEET, HEADER_LINE], "a workbook")?;
    let awaits_calculation = formulas::awaits_calculation(BufReader::new(&bytes)) == Some(true);
    bytes.rewind()?;
    let mut workbook = Xlsx::new(BufReader::new(bytes))?;
    let name = choose_sheet(&mut workbook, file, sink)?;
    table::read(sheet::rows(&mut workbook, &name, awaits_calculation)?, file, sink)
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
            && let Some(cell) = cells.next_cell_with_formula_metadata()?
        {
            filled += usize::from(cell.value != DataRef::Empty || cell.formula.is_some());
            names_url |= is_url_name(&text_of(&cell.value, 0));
        }
        used.extend((filled > 0).then_some((sheet.name, names_url)));
    }
    used.sort_by_key(|(_, names_url)| !names_url);
    if let [(first, _), _, ..] = used.as_slice() {
        sink.note(format!("read only the sheet `{first}` (of {names}); --sheet NAME picks another"));
    }
    used.into_iter().next().map(|(name, _)| name).ok_or(Stop::Enough)
}
