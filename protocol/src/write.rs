//! Writes: requests that may change something on a site, so that their job must not run again by itself.

use serde::Deserialize;

use crate::{Fault, Pending};

/// Where an attempt's writes are recorded, in a way that outlives the process.
pub trait WriteLog: Send + Sync {
    /// `request` names a write that may take effect, or is `None` if there turns out to be none. The request waits for
    /// the answer, and is not sent after an error.
    fn store(&self, request: Option<String>) -> Pending<'_, Result<(), Fault>>;
}

/// Whether a request's body asks a GraphQL server for data, and for no change.
pub fn is_graphql_query(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Operation {
        query: String,
    }

    let is_query = |operation: &Operation| is_query_document(&operation.query);
    match (serde_json::from_slice(body), serde_json::from_slice::<Vec<Operation>>(body)) {
        (_, Ok(batch)) => !batch.is_empty() && batch.iter().all(is_query),
        (Ok(operation), _) => is_query(&operation),
        _ => str::from_utf8(body).is_ok_and(is_query_document),
    }
}

fn is_query_document(document: &str) -> bool {
    let lines = document.lines().filter(|line| !line.trim_start().starts_with('#'));
    let code = lines.collect::<Vec<_>>().join(" ");
    let code = code.trim();
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let begins_well = match ["query", "fragment"].iter().find_map(|keyword| code.strip_prefix(keyword)) {
        Some(rest) => rest.starts_with([' ', '\t', '{', '(']),
        None => code.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(|c| is_name(c) || c == '.')),
    };
    begins_well && code.ends_with('}') && !code.split(|c| !is_name(c)).any(|word| word == "mutation")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_graphql_query_is_known_to_change_nothing() {
        for (body, is_query) in [
            (r#"{"query":"query Items($n: Int) { items(n: $n) { id } }","variables":{"n":1}}"#, true),
            (r##"[{"query":"{ a }"},{"query":"# list\nfragment F on A { id } query { a { ...F } }"}]"##, true),
            ("{ items { mutationCount } }", true),
            (r#"{"query":"mutation { buy }"}"#, false),
            (r#"{"query":"query A { a } mutation B { buy }","operationName":"B"}"#, false),
            (r#"[{"query":"{ a }"},{"query":"mutation{buy}"}]"#, false),
            (r#"{"operationName":"Items","extensions":{"persistedQuery":{}}}"#, false),
            (r#"{"query":"red shoes"}"#, false),
            (r#"{"query":"{\"delete\":1}"}"#, false),
            (r#"{"item":1}"#, false),
            ("query={a}", false),
            ("[]", false),
            ("", false),
        ] {
            assert_eq!(is_graphql_query(body.as_bytes()), is_query, "{body}");
        }
    }
}
