//! Comparing a run with a monitor's last good rows, and making its own rows those.

use rusqlite::{Connection, params, params_from_iter, types::Value};

use super::{Change, ChangeKind, Comparison, DiffOptions, NEW, OLD, change::Fields};
use crate::{Monitor, Result, Run, Store, store::Named};

/// Runs `to` with `first` and each row of `from`.
fn copy(from: (&Connection, &str, &[i64]), to: (&Connection, &str), first: i64) -> Result<()> {
    let mut statement = from.0.statement(from.1)?;
    let width = statement.column_count();
    let mut rows = statement.query(params_from_iter(from.2))?;
    while let Some(row) = rows.next()? {
        let values: Vec<Value> = (0..width).map(|at| row.get(at)).collect::<rusqlite::Result<_>>()?;
        to.0.change(to.1, params_from_iter([Value::Integer(first)].into_iter().chain(values)))?;
    }
    Ok(())
}

impl Comparison {
    pub fn with_baseline(
        store: &Store,
        monitor: &Monitor,
        run: &Run,
        options: DiffOptions,
        are_inputs_found: bool,
    ) -> Result<Self> {
        let mut comparison = Self::new(options)?;
        for (from, to) in [("baseline_rows", "diff_add_row"), ("baseline_jobs", "diff_add_job")] {
            copy((&store.db, from, &[monitor.key]), (&comparison.db, to), OLD.into())?;
        }
        comparison.note_old_columns()?;
        comparison.add_run(NEW, store, run, are_inputs_found)?;
        // A list that has rightly become empty shows no columns.
        if !monitor.has_baseline || comparison.holds("diff_old_rows")? {
            comparison.columns.check(&comparison.options)?;
        }
        let mut comparison = comparison.weigh(run)?;
        comparison.doubts_removals = comparison.holds("diff_has_lost_a_list")?;
        Ok(comparison)
    }

    fn note_old_columns(&mut self) -> Result<()> {
        let mut statement = self.db.statement("diff_old_rows")?;
        for row in statement.query_map([], |row| row.get::<_, String>(0))? {
            self.columns.note(OLD, &Fields::parse(&row?)?, &self.options);
        }
        Ok(())
    }

    /// Stores what is certain, and calls `each` with the changes among it.
    pub(crate) fn keep(
        &self,
        store: &Connection,
        monitor: i64,
        mut each: impl FnMut(&Change<'_>) -> Result<()>,
    ) -> Result<()> {
        self.each_difference(|difference| {
            match difference.after {
                Some((row, job)) => store.change("keep_row", params![monitor, difference.key, job, row])?,
                None if difference.kind == Some(ChangeKind::Unknown) && !difference.is_withdrawn => 0,
                None => store.change("forget_row", params![monitor, difference.key])?,
            };
            difference.change()?.filter(|it| it.change != ChangeKind::Unknown).map_or(Ok(()), |change| each(&change))
        })?;
        copy((&self.db, "diff_jobs_to_keep", &[]), (store, "keep_job"), monitor)?;
        if !self.hides_pages && !self.doubts_removals {
            copy((&self.db, "diff_jobs_to_forget", &[]), (store, "forget_job"), monitor)?;
        }
        Ok(())
    }
}
