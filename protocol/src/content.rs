//! What a browser makes of a response to a navigation, by its head.

use crate::syscall::Headers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResponseKind {
    Html,
    NoContent,
    Download,
    /// Text, XML, a picture, or a type that is guessed from the bytes: a browser makes up a page around it.
    Other,
}

impl ResponseKind {
    pub fn of(status: u16, headers: &Headers) -> Self {
        let first_part = |name: &str| {
            headers.get(name).and_then(|value| value.split(';').next()).unwrap_or_default().trim().to_ascii_lowercase()
        };
        let content_type = first_part("content-type");
        let is_file = ["pdf", "zip", "gzip", "octet-stream"].iter().any(|name| content_type.ends_with(name));
        match status {
            204 | 205 => Self::NoContent,
            _ if is_file || first_part("content-disposition") == "attachment" => Self::Download,
            _ if content_type == "text/html" => Self::Html,
            _ => Self::Other,
        }
    }

    /// Completes "cannot do …", for an engine that shows HTML alone.
    pub fn describe(url: &str, headers: &Headers) -> String {
        let content_type = headers.get("content-type").map_or("no type", String::as_str);
        format!("{url:.200}, which is no HTML page ({content_type:.60})")
    }
}
