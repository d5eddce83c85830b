//! The rows of a sheet, with what the file keeps apart from the cells: links, merged ranges and formulas.

use std::{
    collections::{BTreeMap, HashMap},
    io::{Read, Seek},
};

use calamine::{DataRef, Dimensions, ExcelDateTime, Hyperlink, Xlsx};
use rust_xlsxwriter::utility::row_col_to_cell;

use super::{
    Stop,
    formulas::{self, Formula},
    table::{Cells, Link},
};

const MOST_COLUMNS: u32 = 16_384;
/// A sheet has no separator to misplace, so a value up to this far beyond the header is a column with no name.
const MARGIN: usize = 8;

#[derive(Clone)]
struct Cell {
    text: String,
    link: Option<Link>,
    defect: Option<String>,
}

/// A merged range that reaches into the rows to come.
struct Merged {
    last_row: u32,
    cell: Cell,
}

struct Layout {
    formulas: HashMap<(u32, u32), Formula>,
    /// The last row of each merged range, by its first cell.
    merges: HashMap<(u32, u32), u32>,
    /// By column.
    open_merges: BTreeMap<u32, Merged>,
    /// The one that starts first is last.
    links: Vec<(Dimensions, String)>,
    open_links: Vec<(Dimensions, String)>,
}

pub(super) fn rows<'a, R: Read + Seek>(
    workbook: &'a mut Xlsx<R>,
    sheet: &str,
    awaits_calculation: bool,
) -> Result<impl Iterator<Item = Result<Cells, Stop>> + use<'a, R>, Stop> {
    let mut links: Vec<_> = workbook.hyperlinks_by_sheet_name(sheet)?.into_iter().filter_map(target_of).collect();
    links.sort_by_key(|(range, _)| std::cmp::Reverse(range.start.0));
    let mut layout = Layout {
        formulas: formulas::read(workbook, sheet, awaits_calculation)?,
        merges: workbook.merge_cells_by_sheet_name(sheet)?.iter().map(|range| (range.start, range.end.0)).collect(),
        open_merges: BTreeMap::new(),
        links,
        open_links: Vec::new(),
    };
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    // Postal codes and article numbers are often numbers that a format such as `00000` pads.
    let padded_widths: Vec<usize> = (cells.styles().iter())
        .map(|style| style.number_format.as_ref().map_or("", |format| &format.format_code))
        .map(|code| if code.bytes().all(|byte| byte == b'0') { code.len() } else { 0 })
        .collect();
    let mut open_row: Option<(u32, BTreeMap<u32, Cell>)> = None;
    let mut is_read = false;
    Ok(std::iter::from_fn(move || {
        while !is_read {
            let (stored, style) = match cells.next_cell_with_style_id() {
                Ok(Some(cell)) => cell,
                Ok(None) => {
                    is_read = true;
                    break;
                }
                Err(error) => return Some(Err(error.into())),
            };
            let ((row, column), width) = (stored.get_position(), padded_widths.get(style).copied().unwrap_or(0));
            let Some(cell) = layout.cell((row, column), stored.get_value(), width) else { continue };
            let ended = open_row.take_if(|(open, _)| *open != row);
            open_row.get_or_insert_with(|| (row, BTreeMap::new())).1.insert(column, cell);
            if let Some((row, cells)) = ended {
                return Some(Ok(layout.row(row, cells)));
            }
        }
        open_row.take().map(|(row, cells)| Ok(layout.row(row, cells)))
    }))
}

/// A file keeps an address's fragment apart from the rest.
fn target_of(Hyperlink { range, target, location, .. }: Hyperlink) -> Option<(Dimensions, String)> {
    let fragment = location.map(|location| format!("#{location}")).unwrap_or_default();
    Some((range, target? + &fragment))
}

impl Layout {
    fn cell(&mut self, place: (u32, u32), value: &DataRef<'_>, padded_width: usize) -> Option<Cell> {
        let name = || row_col_to_cell(place.0, place.1 as u16);
        let (text, link, defect) = match (self.formulas.remove(&place), value) {
            _ if place.1 >= MOST_COLUMNS => return None,
            (Some(Formula::NoValue), _) => {
                let advice = "open the file in a spreadsheet and save it, which calculates it";
                (String::new(), None, Some(format!("cell {} has a formula with no stored value; {advice}", name())))
            }
            (_, DataRef::Empty) => return None,
            (_, DataRef::Error(error)) => {
                (error.to_string(), None, Some(format!("cell {} holds the error {error}; mend its formula", name())))
            }
            (Some(Formula::Labels(link)), _) => (text_of(value, padded_width), Some(link), None),
            (None, _) => (text_of(value, padded_width), None, None),
        };
        Some(Cell { text, link, defect })
    }

    fn row(&mut self, row: u32, mut cells: BTreeMap<u32, Cell>) -> Cells {
        self.open_links.extend(std::iter::from_fn(|| self.links.pop_if(|(range, _)| range.start.0 <= row)));
        self.open_links.retain(|(range, _)| range.end.0 >= row);
        self.open_merges.retain(|_, merged| merged.last_row >= row);
        for (&column, cell) in &mut cells {
            if let Some((_, target)) = self.open_links.iter().rfind(|(range, _)| range.contains(row, column)) {
                cell.link = Some(Link::To(target.clone()));
            }
            if let Some(&last_row) = self.merges.get(&(row, column)) {
                self.open_merges.insert(column, Merged { last_row, cell: cell.clone() });
            }
        }
        cells.extend(self.open_merges.iter().map(|(&column, merged)| (column, merged.cell.clone())));

        let width = cells.last_key_value().map_or(0, |(&last, _)| last as usize + 1) + MARGIN;
        let mut whole = Cells { line: u64::from(row) + 1, texts: vec![String::new(); width], ..Cells::default() };
        for (column, Cell { text, link, defect }) in cells {
            let column = column as usize;
            whole.links.extend(link.filter(|_| !text.is_empty()).map(|link| (column, link)));
            whole.bad_cells.extend(defect.map(|defect| (column, defect)));
            whole.texts[column] = text;
        }
        whole
    }
}

pub(super) fn text_of(value: &DataRef<'_>, padded_width: usize) -> String {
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
