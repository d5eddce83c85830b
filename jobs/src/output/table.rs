//! A run as one table: the input's columns, the results' columns, and `error`.

use std::rc::Rc;

use indexmap::IndexMap;
use tabwarden_protocol::{JobRecord, JobStatus, json::to_json};

use super::{
    Explode, Format, KeySet, Output, Rows,
    cell::{Cell, Kinds},
    is_filled, lists_in,
};
use crate::{Error, Result, store::StoredJob};

/// Calls its argument with each job of a table, in order. A table takes several passes.
pub(crate) type Jobs<'a> = &'a dyn Fn(&mut dyn FnMut(&StoredJob) -> Result<()>) -> Result<()>;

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
    /// In some row, a result column is not the input column of its name.
    differs_from_input: bool,
    kinds: Kinds,
}

impl Column {
    fn measure(&mut self, cell: &Cell<'_>) {
        self.kinds.add(cell);
        let text = cell.text();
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
    /// The field whose items are rows.
    exploded: Option<String>,
    /// The first two fields that have held an array of objects.
    lists: Vec<String>,
    /// Whether a result has had the exploded field.
    has_exploded: bool,
    has_overflowed: bool,
    /// The rows belong to no run, so they have no `error`.
    pub are_plain_rows: bool,
    /// They are those of one job among many.
    pub is_partial: bool,
    pub rows: u64,
    pub completed_rows: u64,
}

impl Columns {
    /// `also` sees each job once.
    pub fn of(jobs: Jobs, explode: &Explode, mut also: impl FnMut(&StoredJob)) -> Result<Self> {
        let exploding = |exploded| Self { exploded, ..Self::default() };
        let mut columns = exploding(if let Explode::Field(name) = explode { Some(name.clone()) } else { None });
        jobs(&mut |job| {
            also(job);
            columns.note_lists(job);
            columns.add(job);
            Ok(())
        })?;
        if let (Explode::Sole, [list]) = (explode, &columns.lists[..]) {
            columns = exploding(Some(list.clone()));
            jobs(&mut |job| {
                columns.add(job);
                Ok(())
            })?;
        }
        Ok(columns)
    }

    fn note_lists(&mut self, job: &StoredJob) {
        let result = job.record.result.as_deref().filter(|result| self.lists.len() < 2 && result.get().contains('['));
        for list in lists_in(result) {
            if self.lists.len() < 2 && !self.lists.iter().any(|known| *known == list) {
                self.lists.push(list.into_owned());
            }
        }
    }

    /// A field of `--explode` whose items no result has.
    pub fn missing_list(&self) -> Option<&str> {
        self.exploded.as_deref().filter(|_| !self.has_exploded)
    }

    /// Fields that stay JSON text, since there is more than one that could be rows.
    pub fn rival_lists(&self) -> Option<&[String]> {
        Some(&*self.lists).filter(|lists| lists.len() > 1 && self.exploded.is_none())
    }

    fn add(&mut self, job: &StoredJob) {
        let rows = Rows::of(job.record.result.as_deref(), self.exploded.as_deref());
        let count = row_count(job, &rows) as u64;
        if count == 0 {
            return;
        }
        let is_completed = job.record.status == JobStatus::Completed;
        self.rows += count;
        self.completed_rows += if is_completed { count } else { 0 };
        self.error.measure(&Cell::Text(error_of(&job.record).text().into()));
        self.has_exploded |= rows.list_name().is_some();
        for (name, value) in &job.record.input {
            match column(&mut self.input, name) {
                Some(column) => column.measure(&Cell::of_value(value)),
                None => self.has_overflowed = true,
            }
        }
        for row in rows.iter() {
            for (name, value) in row.iter() {
                let Some(column) = column(&mut self.result, name) else {
                    self.has_overflowed = true;
                    continue;
                };
                let cell = Cell::of_json(value);
                column.measure(&cell);
                column.filled += u64::from(is_completed && is_filled(value));
                column.differs_from_input = column.differs_from_input
                    || job.record.input.get(&**name).is_none_or(|given| Cell::of_value(given).text() != cell.text());
            }
        }
    }

    pub fn of_results(&self) -> impl Iterator<Item = (&String, &Column)> {
        self.result.iter()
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
    rows.len().max(usize::from(!job.record.has_enqueued))
}

fn error_of(record: &JobRecord) -> Cell<'_> {
    match record.status {
        JobStatus::Queued | JobStatus::Running => Cell::Text("the job has not finished yet".into()),
        _ => record.error.as_deref().map_or(Cell::Empty, |error| Cell::Text(error.into())),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source<'a> {
    Input(&'a str),
    Result(&'a str),
    Error,
}

pub(super) struct Heading {
    pub name: String,
    /// Of its values.
    pub width: usize,
    pub kinds: Kinds,
}

/// What was asked of a table, and is not in it.
#[derive(Clone, Default)]
pub struct Omitted {
    /// The chosen columns that no row has.
    pub columns: Vec<String>,
    /// Rows whose key an earlier row has.
    pub repeats: u64,
    /// Rows of completed jobs with an empty key, which a database could not update.
    pub keyless: u64,
}

pub(crate) struct Table<'a> {
    pub(super) headings: Vec<Heading>,
    places: std::collections::HashMap<Source<'a>, usize>,
    /// The places of the key's columns.
    pub(super) key: Vec<usize>,
    /// Where it is one of many that share their keys.
    pub(super) earlier_keys: Option<Rc<KeySet>>,
    /// Each row updates a stored one, so only those of completed jobs that have a key are wanted.
    updates: bool,
    omitted: std::cell::RefCell<Omitted>,
    exploded: Option<&'a str>,
    jobs: Jobs<'a>,
}

impl<'a> Table<'a> {
    pub(super) fn new(columns: &'a Columns, output: &Output, jobs: Jobs<'a>) -> Result<Self> {
        let chosen = &output.columns;
        let error = (!columns.are_plain_rows).then(|| ("error".to_owned(), (Source::Error, &columns.error)));
        let mut all = IndexMap::<_, _>::from_iter(error);
        let inputs = columns.input.iter().map(|(name, column)| ("input", name, Source::Input(name), column));
        let results = columns.of_results().map(|(name, column)| ("result", name, Source::Result(name), column));
        for (prefix, name, source, column) in inputs.chain(results) {
            let mut heading = name.clone();
            while all.contains_key(&heading) {
                heading = format!("{prefix}.{heading}");
            }
            all.insert(heading, (source, column));
        }
        if !columns.are_plain_rows {
            all.move_index(0, all.len() - 1);
        }
        if chosen.is_empty() && (columns.has_overflowed || all.len() > MOST_COLUMNS) {
            return Err(Error::Refused(format!(
                "the results have over {MOST_COLUMNS} different fields, too many for a table; export to .jsonl"
            )));
        }

        let repeats_input =
            |source: &Source, column: &Column| matches!(source, Source::Result(_)) && !column.differs_from_input;
        let usual = all
            .iter()
            .filter(|(heading, (source, column))| !repeats_input(source, column) || output.key.contains(heading));
        let usual = usual.map(|(heading, _)| heading);
        let wanted: indexmap::IndexSet<_> = if chosen.is_empty() { usual.collect() } else { chosen.iter().collect() };
        let is_final = columns.completed_rows > 0 && !columns.is_partial;
        if let Some(name) = output.key.iter().find(|name| is_final && !all.contains_key(*name)) {
            let known = Vec::from_iter(all.keys().take(30).map(String::as_str)).join(", ");
            return Err(Error::Refused(format!("no row has the key `{name}`; the columns are {known}")));
        }
        let mut table = Self {
            headings: Vec::new(),
            places: Default::default(),
            key: output.key.iter().filter_map(|name| wanted.get_index_of(name)).collect(),
            earlier_keys: None,
            updates: !output.key.is_empty() && output.format()? == Some(Format::Db),
            omitted: Default::default(),
            exploded: columns.exploded.as_deref(),
            jobs,
        };
        for (at, heading) in wanted.into_iter().enumerate() {
            match all.get(heading) {
                Some((source, _)) => _ = table.places.insert(*source, at),
                None => table.omitted.get_mut().columns.push(heading.clone()),
            }
            let (width, kinds) = all.get(heading).map(|(_, column)| (column.width, column.kinds)).unwrap_or_default();
            table.headings.push(Heading { name: heading.clone(), width, kinds });
        }
        Ok(table)
    }

    /// As of the last pass over its rows.
    pub(super) fn omitted(self) -> Omitted {
        self.omitted.into_inner()
    }

    pub(super) fn updates(&self) -> bool {
        self.updates
    }

    /// Calls `each` with the job's index and the cells of every row. Of rows with one key, only the first comes.
    pub(super) fn each_row(&self, mut each: impl FnMut(u64, &[Cell<'_>]) -> Result<()>) -> Result<()> {
        if self.key.is_empty() && !self.updates {
            return self.each_of_all(|record, cells| each(record.index, cells));
        }
        let keys = self.earlier_keys.clone().map_or_else(|| KeySet::new().map(Rc::new), Ok)?;
        let (mut repeats, mut keyless) = (0, 0);
        self.each_of_all(|record, cells| {
            let key: Vec<_> = self.key.iter().map(|at| cells[*at].text()).collect();
            let (is_completed, is_empty) =
                (record.status == JobStatus::Completed, key.iter().all(|part| part.is_empty()));
            if !is_completed || is_empty {
                keyless += u64::from(is_completed && self.updates);
                return if self.updates { Ok(()) } else { each(record.index, cells) };
            }
            let is_new = keys.insert(to_json(&key).get())?;
            repeats += u64::from(!is_new);
            if is_new { each(record.index, cells) } else { Ok(()) }
        })?;
        let mut omitted = self.omitted.borrow_mut();
        (omitted.repeats, omitted.keyless) = (repeats, keyless);
        Ok(())
    }

    fn each_of_all(&self, mut each: impl FnMut(&JobRecord, &[Cell<'_>]) -> Result<()>) -> Result<()> {
        (self.jobs)(&mut |job| {
            let rows = Rows::of(job.record.result.as_deref(), self.exploded);
            let mut common = vec![Cell::Empty; self.headings.len()];
            let inputs = job.record.input.iter().map(|(name, value)| (Source::Input(name), Cell::of_value(value)));
            for (source, cell) in inputs.chain([(Source::Error, error_of(&job.record))]) {
                if let Some(&at) = self.places.get(&source) {
                    common[at] = cell;
                }
            }
            if rows.is_empty() && row_count(job, &rows) > 0 {
                return each(&job.record, &common);
            }
            rows.iter().try_for_each(|row| {
                let mut cells = common.clone();
                for (name, value) in row.iter() {
                    if let Some(&at) = self.places.get(&Source::Result(name)) {
                        cells[at] = Cell::of_json(value);
                    }
                }
                each(&job.record, &cells)
            })
        })
    }
}
