//! Fenced code, as highlighters write it.

use super::{Index, Writer, classes, inline::longest_backticks};

/// Line numbers, and the lines that a book hides until they are asked for.
const NOT_CODE: [&str; 12] = [
    "boring",
    "gutter",
    "hljs-ln-numbers",
    "line-number",
    "line-numbers-rows",
    "lineno",
    "linenodiv",
    "linenos",
    "linenumber",
    "ln",
    "lnt",
    "rouge-gutter",
];
const LANGUAGE_PREFIXES: [&str; 6] =
    ["language-", "lang-", "highlight-source-", "highlight-text-", "highlight-", "src-"];
const NO_LANGUAGE: [&str; 8] = ["default", "none", "plain", "plaintext", "text", "undefined", "rouge", "wrapper"];
/// Some generators give the language as a class by itself.
#[rustfmt::skip]
const BARE_LANGUAGES: [&str; 22] = [
    "bash", "c", "cpp", "csharp", "css", "go", "haskell", "html", "java", "javascript", "js", "json", "php", "python", "r",
    "ruby", "rust", "sh", "sql", "toml", "xml", "yaml",
];

impl Writer<'_> {
    pub(super) fn is_beside_code(&self, index: Index) -> bool {
        self.element(index).is_some_and(|element| {
            element.name() == "button"
                || classes(element).any(|name| NOT_CODE.contains(&name))
                || element.name() == "a" && self.attribute(index, "data-nosnippet").is_some()
        })
    }

    fn language_of(&self, pre: Index) -> &str {
        let code = self.descendants(pre).take(8).find(|inner| self.name(*inner) == "code");
        let around = std::iter::successors(Some(pre), |index| self.document.parent(*index)).take(3);
        let named = |index| {
            let element = self.element(index)?;
            let prefixed =
                classes(element).find_map(|name| LANGUAGE_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)));
            let bare = || classes(element).find(|name| BARE_LANGUAGES.contains(name)).filter(|_| index >= pre);
            ["data-language", "data-lang"]
                .iter()
                .find_map(|name| self.attribute(index, name))
                .or(prefixed)
                .or_else(bare)
        };
        let name = code.into_iter().chain(around).find_map(named).unwrap_or_default();
        let name =
            name.split(|character: char| !character.is_ascii_alphanumeric() && !"+#-_.".contains(character)).next();
        name.filter(|name| !NO_LANGUAGE.contains(name)).unwrap_or_default()
    }

    pub(super) fn fenced(&self, pre: Index) -> String {
        let (mut code, mut skipped_to, mut line_ends) = (String::new(), 0, Vec::new());
        let end_line = |code: &mut String| code.extend((!code.is_empty() && !code.ends_with('\n')).then_some('\n'));
        for inner in self.descendants(pre) {
            let text = self.document.text_node(inner);
            while line_ends.pop_if(|end| *end <= inner).is_some() {
                if !text.is_some_and(|text| text.starts_with('\n')) {
                    end_line(&mut code);
                }
            }
            match (text, self.name(inner)) {
                _ if inner < skipped_to => {}
                (Some(text), _) => code += text,
                _ if self.is_beside_code(inner) => skipped_to = self.document.end(inner),
                (_, "br") => code.push('\n'),
                (_, "div" | "p" | "tr" | "li") => {
                    end_line(&mut code);
                    line_ends.push(self.document.end(inner));
                }
                _ => {}
            }
        }
        let code = code.replace('\u{a0}', " ");
        let (code, fence) = (code.trim_start_matches('\n').trim_end(), "`".repeat(longest_backticks(&code).max(2) + 1));
        if code.is_empty() { String::new() } else { format!("{fence}{}\n{code}\n{fence}", self.language_of(pre)) }
    }
}
