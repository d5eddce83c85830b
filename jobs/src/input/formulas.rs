//! The formulas of a sheet whose stored value is not what their cell stands for.

use std::{
    collections::HashMap,
    io::{BufReader, Read, Seek},
};

use calamine::{DataRef, Xlsx, XlsxFormulaMetadata};
use quick_xml::{Reader, events::Event};

use super::{Stop, table::Link};

/// `xl/workbook.xml` names the sheets and ranges, and holds no cells.
const MOST_WORKBOOK_BYTES: u64 = 16 << 20;

pub(super) enum Formula {
    /// No spreadsheet has calculated it.
    NoValue,
    /// Its value is the label of a `HYPERLINK`.
    Labels(Link),
}

/// By row and column. `awaits_calculation` is what [`awaits_calculation`] gave.
pub(super) fn read<R: Read + Seek>(
    workbook: &mut Xlsx<R>,
    sheet: &str,
    awaits_calculation: bool,
) -> Result<HashMap<(u32, u32), Formula>, Stop> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let (mut formulas, mut shared_links) = (HashMap::new(), HashMap::new());
    // Some libraries store 0 for every formula, and ask the spreadsheet to calculate when it opens the file.
    let mut placeholders = awaits_calculation.then(Vec::new);
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        let link = match cell.formula {
            Some(XlsxFormulaMetadata::Normal { formula }) => link_of(&formula),
            Some(XlsxFormulaMetadata::Shared { shared_index, formula, .. }) => {
                link_of(&formula).inspect(|link| _ = shared_links.insert(shared_index, link.clone()))
            }
            Some(derived) => derived.shared_index().and_then(|index| shared_links.get(&index)).cloned(),
            None => continue,
        };
        match cell.value {
            DataRef::Empty => {
                formulas.insert(cell.pos, Formula::NoValue);
                continue;
            }
            DataRef::Float(0.0) => placeholders.iter_mut().for_each(|cells| cells.push(cell.pos)),
            DataRef::DateTime(day) if day.as_f64() == 0.0 => {
                placeholders.iter_mut().for_each(|cells| cells.push(cell.pos));
            }
            // Then something has calculated them.
            DataRef::Float(_) | DataRef::DateTime(_) => placeholders = None,
            _ => {}
        }
        formulas.extend(link.map(|link| (cell.pos, Formula::Labels(link))));
    }
    formulas.extend(placeholders.into_iter().flatten().map(|place| (place, Formula::NoValue)));
    Ok(formulas)
}

/// Whether the workbook's writer asks for its formulas to be calculated on opening.
pub(super) fn awaits_calculation(bytes: impl Read + Seek) -> Option<bool> {
    let mut archive = zip::ZipArchive::new(bytes).ok()?;
    let part = archive.by_name("xl/workbook.xml").ok()?.take(MOST_WORKBOOK_BYTES);
    let (mut reader, mut buffer) = (Reader::from_reader(BufReader::new(part)), Vec::new());
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).ok()? {
            Event::Start(element) | Event::Empty(element) if element.local_name().as_ref() == "calcPr" => {
                return Some(matches!(&*element.try_get_attribute("fullCalcOnLoad").ok()??.value, "1" | "true"));
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// Where a `HYPERLINK` with a label leads. Without a label, its value is its target.
fn link_of(formula: &str) -> Option<Link> {
    const CALL: &str = "HYPERLINK(";
    let formula = formula.trim_start_matches(['=', ' ']);
    let start = formula.to_ascii_uppercase().find(CALL)?;
    let arguments = &formula[start + CALL.len()..];
    let (mut depth, mut is_quoted) = (0, false);
    let (end, mark) = arguments.char_indices().find(|&(_, character)| {
        match character {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ',' | ')' if depth == 0 => return true,
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
        false
    })?;
    let literal = arguments[..end].trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let literal = literal.filter(|text| start == 0 && !text.contains('"'));
    (mark == ',').then(|| literal.map_or(Link::Calculated, |target| Link::To(target.into())))
}
