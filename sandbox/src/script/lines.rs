//! From a position in the code that QuickJS runs back to a line that the user wrote.

/// Lines and columns count from 1.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub line: usize,
    pub column: usize,
    pub original_line: usize,
}

pub struct LineMap {
    /// In order of position. Empty when the code has kept its lines.
    mappings: Vec<Mapping>,
    last_line: usize,
    /// The length of the wrapper's text that precedes the first line.
    indent: usize,
}

impl LineMap {
    pub fn identity(source: &str) -> Self {
        Self::new(source, Vec::new())
    }

    pub fn new(source: &str, mappings: Vec<Mapping>) -> Self {
        Self { mappings, last_line: source.lines().count().max(1), indent: 0 }
    }

    pub fn indented(self, indent: usize) -> Self {
        Self { indent, ..self }
    }

    pub fn original(&self, line: usize, column: usize) -> usize {
        let column = if line == 1 { column.saturating_sub(self.indent) } else { column };
        let after = self.mappings.partition_point(|mapping| (mapping.line, mapping.column) <= (line, column));
        // A position in a line's indentation belongs to that line, not to the end of the one above.
        let around = &self.mappings[after.saturating_sub(1)..(after + 1).min(self.mappings.len())];
        let nearest = around.iter().find(|mapping| mapping.line == line).or(around.first());
        nearest.map_or(line, |mapping| mapping.original_line).clamp(1, self.last_line)
    }
}

/// Turns byte offsets into lines and columns.
pub struct LineStarts(Vec<usize>);

impl LineStarts {
    pub fn of(text: &str) -> Self {
        Self([0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    pub fn position(&self, offset: u32) -> (usize, usize) {
        let line = self.0.partition_point(|start| *start <= offset as usize);
        (line, offset as usize - self.0[line - 1] + 1)
    }
}
