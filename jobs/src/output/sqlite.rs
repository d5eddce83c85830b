//! Typed rows in a table of the user's SQLite database, written in one transaction.

use std::{collections::HashSet, path::Path, time::Duration};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params_from_iter, types::ValueRef};

use super::{Table, cell::Cell};
use crate::{Error, Result};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// The statement `name` of `export.sql`, with `parts` in its blanks.
fn sql(name: &str, parts: &[(&str, &str)]) -> String {
    let mut statements = include_str!("../../sql/export.sql").split("-- name: export_");
    let template = statements.find_map(|part| part.strip_prefix(name)?.strip_prefix('\n')).unwrap_or_default();
    // In one pass, since a name may hold what looks like a blank.
    let fill = |piece: &str| {
        let (blank, rest) = piece.split_once('}')?;
        Some(format!("{}{rest}", parts.iter().find(|(name, _)| *name == blank)?.1))
    };
    template.trim().split('{').map(|piece| fill(piece).unwrap_or_else(|| piece.to_owned())).collect()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\"").replace('\0', ""))
}

/// SQLite takes names that differ in case alone for one.
fn distinct_names(table: &Table<'_>) -> Vec<String> {
    let mut taken = HashSet::new();
    let free = |heading: &String| {
        let mut names = (1..).map(|number| if number == 1 { heading.clone() } else { format!("{heading}_{number}") });
        names.find(|name| taken.insert(name.to_ascii_lowercase())).unwrap_or_default()
    };
    table.headings.iter().map(|heading| &heading.name).map(free).collect()
}

fn value_of<'a>(cell: &'a Cell<'_>) -> ValueRef<'a> {
    match cell {
        Cell::Empty => ValueRef::Null,
        Cell::Bool(value) => ValueRef::Integer((*value).into()),
        Cell::Number(digits) if let Ok(whole) = digits.parse() => ValueRef::Integer(whole),
        Cell::Number(digits) if let Ok(real) = digits.parse() => ValueRef::Real(real),
        other => ValueRef::Text(other.text().as_bytes()),
    }
}

/// Whether a column of this declared type turns text into numbers.
fn is_numeric(kind: &str) -> bool {
    kind.contains("INT")
        || !kind.is_empty() && !["CHAR", "CLOB", "TEXT", "BLOB", "ANY"].iter().any(|it| kind.contains(it))
}

fn would_change(text: &str) -> bool {
    let is_number = text.bytes().any(|byte| byte.is_ascii_digit()) && text.trim().parse::<f64>().is_ok();
    is_number && text.parse::<f64>().map_or(true, |number| number.to_string() != text)
}

fn open(path: &Path) -> Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(BUSY_TIMEOUT)?;
    match db.query_row(&sql("is_store", &[]), [], |_| Ok(())).optional()? {
        Some(()) => Err(Error::Refused("it is tabwarden's own store; choose another name".into())),
        None => Ok(db),
    }
}

fn explained(path: &Path, outcome: Result<()>) -> Result<()> {
    outcome.map_err(|error| {
        let why = if let Error::Store(error) = &error { error.to_string() } else { error.to_string() };
        Error::Refused(format!("cannot write {}: {why}", path.display()))
    })
}

/// Fails for a file that is no database of the user's.
pub(super) fn check(path: &Path) -> Result<()> {
    if path.exists() { explained(path, open(path).map(drop)) } else { Ok(()) }
}

/// With a key, rows update those that have theirs. With none, they take the place of all that the table holds.
pub(super) fn write(table: &Table<'_>, path: &Path, name: &str) -> Result<()> {
    explained(path, open(path).and_then(|mut db| fill(&mut db, table, name)))
}

fn fill(db: &mut Connection, table: &Table<'_>, name: &str) -> Result<()> {
    // With no completed job, there is no key and nothing to update.
    if table.headings.is_empty() || table.updates() && table.key.is_empty() {
        return Ok(());
    }
    let (change, names, own) =
        (db.transaction_with_behavior(TransactionBehavior::Immediate)?, distinct_names(table), quoted(name));
    let execute = |step, columns: &str| {
        let index =
            quoted(&format!("{name}_by_{}", table.key.iter().map(|at| &*names[*at]).collect::<Vec<_>>().join("_")));
        change.execute(&sql(step, &[("table", &own), ("columns", columns), ("index", &index)]), [])
    };
    let known: Vec<(String, String)> =
        change.prepare(&sql("columns", &[]))?.query_map([name], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let kind_of =
        |name: &str| known.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, kind)| &**kind);
    let new = names.iter().zip(&table.headings).filter(|(name, _)| kind_of(name).is_none());
    let new: Vec<_> = new.map(|(name, heading)| format!("{} {}", quoted(name), heading.kinds.sql_type())).collect();
    match known.is_empty() {
        true => drop(execute("create", &new.join(", "))?),
        false => new.iter().try_for_each(|column| execute("add_column", column).map(drop))?,
    }

    let list = |places: &[usize]| {
        let (names, values): (Vec<_>, Vec<_>) =
            places.iter().map(|at| (quoted(&names[*at]), format!("?{}", at + 1))).unzip();
        (names.join(", "), values.join(", "))
    };
    let ((columns, values), (key, key_values)) = (list(&Vec::from_iter(0..names.len())), list(&table.key));
    execute(if key.is_empty() { "empty" } else { "index" }, &key)?;
    let parts =
        [("table", &*own), ("columns", &columns), ("values", &values), ("key", &key), ("key_values", &key_values)];
    let mut insert = change.prepare(&sql("insert", &parts))?;
    let mut update =
        (!key.is_empty() && !known.is_empty()).then(|| change.prepare(&sql("update", &parts))).transpose()?;
    let numeric: Vec<_> = (0..names.len()).filter(|at| kind_of(&names[*at]).is_some_and(is_numeric)).collect();
    table.each_row(|index, cells| {
        if let Some(at) = numeric.iter().find(|at| matches!(&cells[**at], Cell::Text(text) if would_change(text))) {
            return Err(Error::Refused(format!(
                "its column `{}` holds numbers, and would change the text \"{:.40}\" of job {index}; return a number, or use another --table",
                names[*at],
                cells[*at].text()
            )));
        }
        let values = || params_from_iter(cells.iter().map(value_of));
        if update.as_mut().map_or(Ok(0), |update| update.execute(values()))? == 0 {
            insert.execute(values())?;
        }
        Ok(())
    })?;
    drop((insert, update));
    Ok(change.commit()?)
}
