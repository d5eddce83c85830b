//! Rows of cells, from a CSV file or a sheet: finding the header, and naming each row's cells by it.

use std::collections::{BTreeMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{
    InputFile, Place, Row, Sink, Stop, is_code_fence, is_url_name,
    shape::{has_scheme, is_address},
    tidy,
};

/// How many rows are looked at to tell a file's layout.
pub(super) const SAMPLE_ROWS: usize = 50;

#[derive(Default)]
pub(super) struct Cells {
    pub line: u64,
    pub texts: Vec<String>,
    pub defect: Option<String>,
    /// By column, as are `links`.
    pub bad_cells: Vec<(usize, String)>,
    pub links: Vec<(usize, Link)>,
}

/// Where a sheet's cell leads, whose text is then only a label.
#[derive(Clone)]
pub(super) enum Link {
    To(String),
    /// By a formula, of which the file stores no result but the label.
    Calculated,
}

impl Cells {
    fn filled(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|text| tidy(text)).filter(|text| !text.is_empty())
    }

    fn is_blank(&self) -> bool {
        self.bad_cells.is_empty() && self.filled().all(is_code_fence)
    }

    fn is_lone_address(&self) -> bool {
        let is_linked = self.links.iter().any(|(_, link)| !matches!(link, Link::To(target) if !has_scheme(target)));
        self.filled().count() == 1 && self.filled().all(|text| is_address(text) || is_linked && !is_url_name(text))
    }

    /// Numbers, dates and telephone numbers, which nobody names all columns by.
    fn is_numbers(&self) -> bool {
        let is_number = |text: &str| {
            text.contains(|c: char| c.is_ascii_digit())
                && (!text.contains(char::is_alphabetic) || text.parse::<f64>().is_ok())
        };
        self.filled().next().is_some() && self.filled().all(is_number)
    }

    /// Puts the target of a linked cell in the place of its label.
    fn follow_link(&mut self, column: usize) {
        let Some((_, link)) = self.links.iter().find(|(at, _)| *at == column) else { return };
        let label = &mut self.texts[column];
        let decoded = |address: &str| percent_decode_str(tidy(address)).collect::<Vec<_>>();
        match link {
            Link::To(target) if has_scheme(target) && decoded(target) != decoded(label) => label.clone_from(target),
            Link::Calculated if !has_scheme(tidy(label)) => {
                let defect = "a HYPERLINK formula calculates the address, and the file stores only its label; \
                              put the address itself in the cell";
                self.bad_cells.push((column, defect.into()));
            }
            _ => {}
        }
    }

    /// For a file that was typed as `a, b, "c"`. The parser sees a quote only straight after the separator.
    fn drop_padding(&mut self) {
        for text in self.texts.iter_mut().filter(|text| text.starts_with(' ')) {
            let bare = text.trim_start();
            let quoted = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            *text = quoted.map_or_else(|| bare.to_owned(), |inner| inner.replace("\"\"", "\""));
        }
    }

    /// The number of cells up to the last that holds anything.
    fn extent(&self) -> usize {
        let last = self.texts.iter().rposition(|text| !tidy(text).is_empty());
        last.max(self.bad_cells.last().map(|(column, _)| *column)).map_or(0, |last| last + 1)
    }
}

/// The largest of the values that occur most often.
pub(super) fn commonest(values: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(value, _)| value)
}

pub(super) fn read(
    rows: impl Iterator<Item = Result<Cells, Stop>>,
    file: &InputFile,
    sink: &mut dyn Sink,
) -> Result<(), Stop> {
    let first_line = file.header_line.unwrap_or(1);
    let mut rows = rows.filter(|row| !row.as_ref().is_ok_and(|row| row.line < first_line || row.is_blank())).fuse();
    let mut sample = rows.by_ref().take(SAMPLE_ROWS).collect::<Result<Vec<_>, _>>()?;
    if sample.is_empty() {
        return Ok(());
    }
    let mut header = take_header(&mut sample, file, sink)?;
    let is_padded = header.texts.len() > 1 && header.texts[1..].iter().all(|text| text.starts_with(' '));
    if is_padded {
        header.drop_padding();
    }
    let width = sample.iter().map(|row| row.texts.len()).max().unwrap_or(0);
    let is_used =
        |column: usize| sample.iter().any(|row| row.texts.get(column).is_some_and(|text| !tidy(text).is_empty()));
    let columns = name_columns(&header, &(0..width).map(is_used).collect::<Vec<_>>());
    let url_name = file.url_column.as_deref().unwrap_or("url");
    let url_column = columns.iter().position(|column| column.name.eq_ignore_ascii_case(url_name));
    for row in sample.into_iter().map(Ok).chain(rows) {
        let mut row = row?;
        if is_padded {
            row.drop_padding();
        }
        // Files that were joined repeat their header. In one column, that could as well be a value.
        let repeats_header = (columns.len() > 1 || is_url_name(&row.texts[0])) && row.filled().eq(header.filled());
        if !repeats_header || !row.bad_cells.is_empty() {
            url_column.into_iter().for_each(|column| row.follow_link(column));
            sink.row(name_cells(row, &columns))?;
        }
    }
    Ok(())
}

/// Takes the header, and what is above it, out of the sample. A table that has none gets one.
fn take_header(sample: &mut Vec<Cells>, file: &InputFile, sink: &mut dyn Sink) -> Result<Cells, Stop> {
    let is_chosen = file.header_line.is_some();
    let addresses = sample.iter().filter(|row| row.is_lone_address() || row.filled().next().is_none()).count();
    if !is_chosen && sample[0].is_lone_address() && addresses * 2 > sample.len() {
        let mut texts = vec![String::new(); sample[0].extent() - 1];
        texts.push("url".into());
        return Ok(Cells { texts, ..Cells::default() });
    }
    let at = if is_chosen { 0 } else { find_header(sample) };
    let line = sample[at].line;
    if !is_chosen && at == 0 && sample[0].is_numbers() {
        let width = sample.iter().map(Cells::extent).max().unwrap_or(1);
        let first = sample[0].texts.iter().position(|text| !tidy(text).is_empty()).unwrap_or(0) + 1;
        sink.note(format!(
            "line {line} holds only numbers, so it is a row and no header, and its first value is `column_{first}`; \
             --header-line {line} overrides that"
        ));
        return Ok(Cells { texts: vec![String::new(); width], ..Cells::default() });
    }
    let header = sample.drain(..=at).next_back().expect("the header is one of the sample's rows");
    if let Some(defect) = header.defect.as_ref().or(header.bad_cells.first().map(|(_, defect)| defect)) {
        return Err(Stop::Unreadable(format!("line {line}: {defect}")));
    }
    if !is_chosen && header.filled().any(has_scheme) {
        return Err(Stop::Unreadable(format!(
            "line {line} holds an address where the header should be; add a first line that names the columns, \
             one of them `url`"
        )));
    }
    // Such as an article number or an email address.
    let could_be_value = |text: &&str| text.contains('@') || text.matches(|c: char| c.is_ascii_digit()).count() > 2;
    if at > 0 {
        sink.note(format!(
            "took line {line} as the header and skipped what is above it; --header-line N overrides that"
        ));
    } else if let Some(name) = header.filled().next().filter(could_be_value).filter(|_| !is_chosen) {
        sink.note(format!(
            "took line {line} as the header; if `{name:.60}` is a value, add a line above it that names the columns"
        ));
    }
    Ok(header)
}

/// The first row that is not a title, or a remark above the table.
fn find_header(sample: &[Cells]) -> usize {
    let filled = |at: usize| sample[at].filled().count();
    let names_url = |at: usize| sample[at].filled().any(is_url_name);
    if let Some(at) = (0..sample.len()).find(|&at| names_url(at))
        && (0..at).all(|above| filled(above) < filled(at) || filled(above) == 1 && is_above_addresses(sample, at))
    {
        return at;
    }
    let usual_extent = commonest(sample.iter().skip(1).map(Cells::extent)).unwrap_or(0);
    if usual_extent <= 1 && filled(0) == 1 {
        let headed_list = (0..sample.len().min(5)).find(|&at| is_above_addresses(sample, at));
        return headed_list.unwrap_or(0);
    }
    let first_wide = sample.iter().position(|row| row.extent() >= usual_extent).unwrap_or(0);
    let is_set_apart = |at: usize| sample[first_wide].line - sample[at].line > (first_wide - at) as u64;
    (0..first_wide).find(|&at| filled(at) > 1 && !is_set_apart(at)).unwrap_or(first_wide)
}

fn is_above_addresses(sample: &[Cells], at: usize) -> bool {
    let below = &sample[at + 1..];
    let has_address = |row: &Cells| row.filled().any(is_address);
    // With a mere word above it too, the row might be a bad first value, so it takes a gap or a plain name to be sure.
    let stands_out = at == 0 || sample[at].line > sample[at - 1].line + 1 || sample[at].filled().any(is_url_name);
    stands_out && below.first().is_some_and(has_address) && !sample[..=at].iter().any(has_address)
}

struct Column {
    name: String,
    /// A column with no name and, so far, no values is kept only in the rows that do use it.
    is_margin: bool,
}

fn name_columns(header: &Cells, used: &[bool]) -> Vec<Column> {
    let mut taken = HashSet::new();
    let name_one = |(at, text): (usize, &String)| {
        let given = match tidy(text) {
            "" => format!("column_{}", at + 1),
            name if is_url_name(name) => "url".to_owned(),
            name => name.to_owned(),
        };
        let name = if taken.contains(&given) { format!("{given}_{}", at + 1) } else { given };
        taken.insert(name.clone());
        Column { name, is_margin: tidy(text).is_empty() && used.get(at) != Some(&true) }
    };
    header.texts.iter().enumerate().map(name_one).collect()
}

fn name_cells(row: Cells, columns: &[Column]) -> Row {
    let extent = row.extent();
    let surplus = (extent > columns.len()).then(|| {
        let named = columns.len();
        format!("it has {extent} cells and the header has {named}; put quotes around a cell that holds the separator")
    });
    let bad_cell = row.bad_cells.into_iter().next().map(|(at, defect)| match columns.get(at) {
        Some(column) => format!("in `{}`, {defect}", column.name),
        None => defect,
    });
    let texts = row.texts.into_iter().chain(std::iter::repeat(String::new()));
    let fields = columns.iter().zip(texts).filter(|(column, text)| !(column.is_margin && tidy(text).is_empty()));
    let fields = fields.map(|(column, text)| (column.name.clone(), Value::String(text))).collect();
    Row { place: Place::Line(row.line), fields, defect: row.defect.or(bad_cell).or(surplus) }
}
