//! A result as a document that a person can edit. What came from a page stays text in each format.

use std::{io::Cursor, path::Path};

use docx_rs::{BreakType, Docx, Paragraph, Run, Style, StyleType, Table, TableCell, TableRow, WidthType};
use html_escape::encode_text;

use crate::{Error, Result, Rows};

/// The width of a page's text, in twentieths of a point.
const TEXT_WIDTH: usize = 8500;

#[derive(Clone, Copy)]
pub enum DocumentKind {
    Word,
    Markdown,
    Html,
}

enum Block<'a> {
    Title(&'a str),
    Text(&'a str),
    Table(&'a Rows),
}

impl DocumentKind {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "docx" => Some(Self::Word),
            "md" | "markdown" => Some(Self::Markdown),
            "html" | "htm" => Some(Self::Html),
            _ => None,
        }
    }

    pub fn render(self, title: &str, source: &str, rows: &Rows) -> Result<Vec<u8>> {
        let source = format!("Source: {source}");
        let body = match (rows.columns.as_slice(), rows.rows.as_slice()) {
            ([_], [row]) => {
                row[0].split("\n\n").map(str::trim).filter(|text| !text.is_empty()).map(Block::Text).collect()
            }
            _ => vec![Block::Table(rows)],
        };
        let blocks: Vec<_> = [Block::Title(title)].into_iter().chain(body).chain([Block::Text(&source)]).collect();
        match self {
            Self::Word => word(&blocks),
            Self::Markdown => Ok(blocks.iter().map(markdown).collect::<Vec<_>>().join("\n").into()),
            Self::Html => {
                let head = include_str!("document.html").replace("{{title}}", &encode_text(title));
                Ok([head, blocks.iter().map(html).collect()].concat().into())
            }
        }
    }
}

fn markdown(block: &Block<'_>) -> String {
    let plain = |text: &str| {
        let escaped = |c: char| if r"\`*_[]<>|#~&$".contains(c) { format!("\\{c}") } else { c.into() };
        text.lines().map(|line| line.trim().chars().map(escaped).collect::<String>()).collect::<Vec<_>>().join("<br>")
    };
    let row =
        |cells: &Vec<String>| format!("| {} |\n", cells.iter().map(|cell| plain(cell)).collect::<Vec<_>>().join(" | "));
    match block {
        Block::Title(text) => format!("# {}\n", plain(text)),
        Block::Text(text) => format!("{}\n", plain(text)),
        Block::Table(Rows { columns, rows, .. }) => {
            format!("{}{}|\n{}", row(columns), "|---".repeat(columns.len()), rows.iter().map(row).collect::<String>())
        }
    }
}

fn html(block: &Block<'_>) -> String {
    let element = |tag: &str, text: &str| format!("<{tag}>{}</{tag}>", encode_text(text));
    let row = |tag: &str, cells: &[String]| {
        format!("<tr>{}</tr>\n", cells.iter().map(|cell| element(tag, cell)).collect::<String>())
    };
    match block {
        Block::Title(text) => element("h1", text) + "\n",
        Block::Text(text) => element("p", text) + "\n",
        Block::Table(Rows { columns, rows, .. }) => {
            format!(
                "<table>\n{}{}</table>\n",
                row("th", columns),
                rows.iter().map(|cells| row("td", cells)).collect::<String>()
            )
        }
    }
}

fn word(blocks: &[Block<'_>]) -> Result<Vec<u8>> {
    let run = |text: &str| {
        text.lines().enumerate().fold(Run::new(), |run, (at, line)| {
            let run = if at > 0 { run.add_break(BreakType::TextWrapping) } else { run };
            // XML has no way to hold these.
            run.add_text(line.replace(|c: char| c.is_control() || c == '\u{fffe}' || c == '\u{ffff}', " "))
        })
    };
    let paragraph = |run| Paragraph::new().add_run(run);
    let heading = Style::new("Heading1", StyleType::Paragraph).name("heading 1").size(32).bold();
    let document = blocks.iter().fold(Docx::new().add_style(heading), |document, block| match block {
        Block::Title(text) => {
            document.add_paragraph(paragraph(run(text)).style("Heading1")).add_paragraph(Paragraph::new())
        }
        Block::Text(text) => document.add_paragraph(paragraph(run(text))).add_paragraph(Paragraph::new()),
        Block::Table(Rows { columns, rows, .. }) => {
            let row = |cells: &[String], style: fn(Run) -> Run| {
                TableRow::new(
                    cells.iter().map(|cell| TableCell::new().add_paragraph(paragraph(style(run(cell))))).collect(),
                )
            };
            let all = [row(columns, Run::bold)].into_iter().chain(rows.iter().map(|cells| row(cells, |run| run)));
            let grid = vec![TEXT_WIDTH / columns.len().max(1); columns.len()];
            let table = Table::new(all.collect()).set_grid(grid).width(TEXT_WIDTH, WidthType::Dxa);
            document.add_table(table).add_paragraph(Paragraph::new())
        }
    });
    let mut bytes = Cursor::new(Vec::new());
    document.build().pack(&mut bytes).map_err(|error| Error(format!("cannot make the document: {error}")))?;
    Ok(bytes.into_inner())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_a_page_stays_text() {
        let rows = Rows {
            count: 1,
            columns: vec!["a".into(), "b".into()],
            rows: vec![vec!["<b>x|y".into(), "[l](u)\nz".into()]],
        };
        let render =
            |kind: DocumentKind| String::from_utf8(kind.render("T<i>", "https://a.test", &rows).unwrap()).unwrap();
        assert!(render(DocumentKind::Markdown).contains("| \\<b\\>x\\|y | \\[l\\](u)<br>z |\n"));
        let html = render(DocumentKind::Html);
        assert!(html.contains("<td>&lt;b&gt;x|y</td>") && !html.contains("<i>"));
    }
}
