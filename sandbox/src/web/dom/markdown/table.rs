//! Tables of data as tables, and those that only lay a page out as the blocks that they hold.

use super::{
    Index, Writer,
    blocks::{Block, Kind},
    inline::Marks,
};

/// Spans can make a grid far larger than its markup. Past this many places for each cell, it is not drawn.
const MOST_PLACES_PER_CELL: usize = 50;
const LONGEST_REPEATED: usize = 1000;

impl Writer<'_> {
    fn rows_of(&self, table: Index) -> Vec<Vec<Index>> {
        let mut groups: Vec<_> = self.children(table).collect();
        groups.sort_by_key(|group| ["thead", "tbody", "tfoot"].iter().position(|name| *name == self.name(*group)));
        let rows = groups.into_iter().flat_map(|group| self.children(group)).filter(|row| self.name(*row) == "tr");
        let cells = |row| {
            self.children(row)
                .filter(|cell| matches!(self.name(*cell), "td" | "th") && !self.is_beside_code(*cell))
                .collect()
        };
        rows.map(cells).filter(|cells: &Vec<_>| !cells.is_empty()).collect()
    }

    fn is_head(&self, row: &[Index]) -> bool {
        let group = self.document.parent(row[0]).and_then(|row| self.document.parent(row));
        let is_label = |cell: &Index| self.name(*cell) == "th" || self.plain_text(*cell).trim().is_empty();
        group.is_some_and(|group| self.name(group) == "thead")
            || row.iter().all(is_label) && row.iter().any(|cell| self.name(*cell) == "th")
    }

    pub(super) fn table(&self, table: Index, depth: usize) -> Vec<Block> {
        let rows = self.rows_of(table);
        let has_head = rows.first().is_some_and(|row| self.is_head(row));
        let holds = |names: &[&str]| self.descendants(table).any(|inner| names.contains(&self.name(inner)));
        let is_layout = matches!(self.attribute(table, "role"), Some("presentation" | "none"))
            || !has_head
                && (rows.iter().all(|row| row.len() < 2)
                    || holds(&["table", "pre", "h1", "h2", "h3", "h4", "blockquote"]));
        let mut blocks = self.blocks_of(self.children(table).filter(|child| self.name(*child) == "caption"), depth);
        match (!is_layout).then(|| self.grid(&rows, depth)).flatten() {
            Some(grid) if grid.iter().flatten().all(String::is_empty) => {}
            Some(grid) => {
                let heads = rows.iter().take_while(|row| self.is_head(row)).count();
                blocks
                    .push(Block { kind: Kind::Other, text: drawn(&grid, if heads == rows.len() { 1 } else { heads }) });
            }
            None => blocks.extend(self.blocks_of(rows.into_iter().flatten(), depth)),
        }
        blocks
    }

    /// A cell that spans rows is repeated in each, and so is a heading that spans columns.
    fn grid(&self, rows: &[Vec<Index>], depth: usize) -> Option<Vec<Vec<String>>> {
        let mut grid: Vec<Vec<Option<String>>> = vec![Vec::new(); rows.len()];
        let widest = (rows.iter().map(Vec::len).sum::<usize>() * MOST_PLACES_PER_CELL / rows.len().max(1)).max(1);
        for (top, row) in rows.iter().enumerate() {
            let (mut left, is_head) = (0, self.is_head(row) && row.len() > 1);
            for cell in row {
                let span = |name| {
                    self.attribute(*cell, name).and_then(|text| text.trim().parse::<u16>().ok()).map(usize::from)
                };
                left += grid[top].iter().skip(left).take_while(|place| place.is_some()).count();
                // Authors write a large number for "all the way across".
                let width = span("colspan")
                    .unwrap_or(1)
                    .clamp(1, rows.iter().take(100).map(Vec::len).max().unwrap_or(1).max(row.len()));
                let height = span("rowspan").map_or(1, |height| if height == 0 { rows.len() } else { height });
                if left + width > widest {
                    return None;
                }
                let line = self.line_of(self.children(*cell), Marks::default(), depth);
                let text = line
                    .trimmed()
                    .split('\n')
                    .filter(|line| !line.is_empty())
                    .collect::<Vec<_>>()
                    .join("<br>")
                    .replace('|', "\\|");
                for (down, places) in grid.iter_mut().skip(top).take(height).enumerate() {
                    places.resize(places.len().max(left + width), None);
                    for (across, place) in places[left..left + width].iter_mut().enumerate() {
                        let is_shown =
                            (across == 0 || is_head) && (across + down == 0 || text.len() <= LONGEST_REPEATED);
                        *place = Some(if is_shown { text.clone() } else { String::new() });
                    }
                }
                left += width;
            }
        }
        Some(grid.into_iter().map(|row| row.into_iter().map(Option::unwrap_or_default).collect()).collect())
    }
}

/// Markdown has one row of headings, so the first `heads` rows are joined.
fn drawn(grid: &[Vec<String>], heads: usize) -> String {
    let width = grid.iter().map(Vec::len).max().unwrap_or(0);
    let line = |cell: &dyn Fn(usize) -> String| format!("| {} |", (0..width).map(cell).collect::<Vec<_>>().join(" | "));
    let heading = |column| {
        let mut parts: Vec<&str> = grid[..heads]
            .iter()
            .filter_map(|row| row.get(column))
            .map(String::as_str)
            .filter(|it| !it.is_empty())
            .collect();
        parts.dedup();
        parts.join(" ")
    };
    let body = grid[heads..].iter().map(|row| line(&|column| row.get(column).cloned().unwrap_or_default()));
    [line(&heading), line(&|_| "---".into())].into_iter().chain(body).collect::<Vec<_>>().join("\n")
}
