//! A run as one table: the input's columns, the results' columns, and `error`.

use std::{borrow::Cow, collections::HashSet};

use indexmap::IndexMap;
use serde_json::{Value, value::RawValue};
use tabwarden_protocol::{JobRecord, JobStatus};

use super::{Rows, is_filled};
use crate::{Error, Result, Run, Store, store::StoredJob};

/// As many as a spreadsheet can open.
const MOST_COLUMNS: usize = 16_384;
/// A longer value fits no column anyway, so it is not measured.
pub(super) const WIDEST: usize = 60;

#[derive(Default)]
pub(crate) struct Column {
    /// In how many rows of completed jobs it says anything.
    pub filled: u64,
    /// The characters of its longest value.
    width: usize,
    /// It has held something other than an empty array.
    has_values: bool,
}

impl Column {
    fn measure(&mut self, text: &str) {
        if text.len() > self.width && self.width < WIDEST {
            // East Asian characters, which are twice as wide, start here.
            let width = text.chars().take(WIDEST).map(|c| if c < '\u{2e80}' { 1 } else { 2 }).sum();
            self.width = self.width.max(width);
        }
    }
}

/// What one pass over a run's jobs shows of its columns, in first-seen order.
#[derive(Default)]
pub(crate) struct Columns {
    input: IndexMap<String, Column>,
    result: IndexMap<String, Column>,
    error: Column,
    /// The names of arrays whose objects became rows.
    lists: HashSet<String>,
    has_overflowed: bool,
    pub rows: u64,
    pub completed_rows: u64,
}

impl Columns {
    pub fn add(&mut self, job: &StoredJob) {
        let rows = Rows::of(job.record.result.as_deref());
        let count = row_count(job, &rows) as u64;
        if count == 0 {
            return;
        }
        let is_completed = job.record.status == JobStatus::Completed;
        self.rows += count;
        self.completed_rows += if is_completed { count } else { 0 };
        self.error.measure(error_of(&job.record));
        if let Some(list) =
            rows.list_name().filter(|list| self.lists.len() < MOST_COLUMNS && !self.lists.contains(*list))
        {
            self.lists.insert(list.to_owned());
        }
        for (name, value) in &job.record.input {
            match column(&mut self.input, name) {
                Some(column) => column.measure(Cell::of_value(value).text()),
                None => self.has_overflowed = true,
            }
        }
        for row in rows.iter() {
            for (name, value) in row.iter() {
                let Some(column) = column(&mut self.result, name) else {
                    self.has_overflowed = true;
                    continue;
                };
                column.measure(value.get().trim_matches('"'));
                column.filled += u64::from(is_completed && is_filled(value));
                column.has_values |= value.get() != "[]";
            }
        }
    }

    /// Without the arrays that became rows in some jobs and were merely empty in the others.
    pub fn of_results(&self) -> impl Iterator<Item = (&String, &Column)> {
        self.result.iter().filter(|(name, column)| column.has_values || !self.lists.contains(*name))
    }
}

fn column<'a>(columns: &'a mut IndexMap<String, Column>, name: &str) -> Option<&'a mut Column> {
    let at = columns.get_index_of(name);
    let at = at.or_else(|| {
        (columns.len() < MOST_COLUMNS).then(|| columns.insert_full(name.to_owned(), Column::default()).0)
    })?;
    Some(&mut columns[at])
}

/// A job with no rows of its own keeps one, unless all that it did was to enqueue.
fn row_count(job: &StoredJob, rows: &Rows<'_>) -> usize {
    rows.len().max(usize::from(!job.has_enqueued))
}

fn error_of(record: &JobRecord) -> &str {
    match record.status {
        JobStatus::Queued | JobStatus::Running => "the job has not finished yet",
        _ => record.error.as_deref().unwrap_or_default(),
    }
}

#[derive(Clone)]
pub(super) enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    /// As JSON writes it.
    Number(Cow<'a, str>),
    Bool(bool),
}

impl<'a> Cell<'a> {
    fn of_json(json: &'a RawValue) -> Self {
        let json = json.get();
        match json.as_bytes().first() {
            Some(b'"') if !json.contains('\\') => Self::Text(json[1..json.len() - 1].into()),
            Some(b'"') => Self::Text(serde_json::from_str::<String>(json).map_or(json.into(), Cow::Owned)),
            Some(b'[' | b'{') => Self::Text(json.into()),
            Some(b't' | b'f') => Self::Bool(json == "true"),
            Some(b'n') | None => Self::Empty,
            Some(_) => Self::Number(json.into()),
        }
    }

    fn of_value(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Empty,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => Self::Number(number.to_string().into()),
            Value::String(text) => Self::Text(text.into()),
            deeper => Self::Text(deeper.to_string().into()),
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Empty => "",
            Self::Text(text) | Self::Number(text) => text,
            Self::Bool(true) => "true",
            Self::Bool(false) => "false",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source<'a> {
    Input(&'a str),
    Result(&'a str),
    Error,
}

pub(crate) struct Table<'a> {
    /// Each column's heading, and the width of its values.
    pub(super) headings: Vec<(String, usize)>,
    places: std::collections::HashMap<Source<'a>, usize>,
    pub(super) rows: u64,
    /// The chosen columns that no row has.
    pub(super) unknown: Vec<String>,
    store: &'a Store,
    run: &'a Run,
}

impl<'a> Table<'a> {
    /// With only the `chosen` columns, if there are any.
    pub(super) fn new(columns: &'a Columns, chosen: &[String], store: &'a Store, run: &'a Run) -> Result<Self> {
        let mut all = IndexMap::from([("error".to_owned(), (Source::Error, &columns.error))]);
        let inputs = columns.input.iter().map(|(name, column)| ("input", name, Source::Input(name), column));
        let results = columns.of_results().map(|(name, column)| ("result", name, Source::Result(name), column));
        for (prefix, name, source, column) in inputs.chain(results) {
            let mut heading = name.clone();
            while all.contains_key(&heading) {
                heading = format!("{prefix}.{heading}");
            }
            all.insert(heading, (source, column));
        }
        all.move_index(0, all.len() - 1);
        if chosen.is_empty() && (columns.has_overflowed || all.len() > MOST_COLUMNS) {
            return Err(Error::Refused(format!(
                "the results have over {MOST_COLUMNS} different fields, too many for a table; export to .jsonl"
            )));
        }

        let wanted: indexmap::IndexSet<_> =
            if chosen.is_empty() { all.keys().collect() } else { chosen.iter().collect() };
        let mut table = Self {
            headings: Vec::new(),
            places: Default::default(),
            rows: columns.rows,
            unknown: Vec::new(),
            store,
            run,
        };
        for (at, heading) in wanted.into_iter().enumerate() {
            match all.get(heading) {
                Some((source, _)) => _ = table.places.insert(*source, at),
                None => table.unknown.push(heading.clone()),
            }
            table.headings.push((heading.clone(), all.get(heading).map_or(0, |(_, column)| column.width)));
        }
        Ok(table)
    }

    /// Calls `each` with the job's index and the cells of every row.
    pub(super) fn each_row(&self, mut each: impl FnMut(u64, &[Cell<'_>]) -> Result<()>) -> Result<()> {
        self.store.each_job(self.run, |job| {
            let rows = Rows::of(job.record.result.as_deref());
            let mut common = vec![Cell::Empty; self.headings.len()];
            let inputs = job.record.input.iter().map(|(name, value)| (Source::Input(name), Cell::of_value(value)));
            for (source, cell) in inputs.chain([(Source::Error, Cell::Text(error_of(&job.record).into()))]) {
                if let Some(&at) = self.places.get(&source) {
                    common[at] = cell;
                }
            }
            if rows.is_empty() && row_count(&job, &rows) > 0 {
                return each(job.record.index, &common);
            }
            rows.iter().try_for_each(|row| {
                let mut cells = common.clone();
                for (name, value) in row.iter() {
                    if let Some(&at) = self.places.get(&Source::Result(name)) {
                        cells[at] = Cell::of_json(value);
                    }
                }
                each(job.record.index, &cells)
            })
        })
    }
}
