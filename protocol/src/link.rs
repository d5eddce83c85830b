//! Links, resolved as a browser resolves them.

use encoding_rs::Encoding;
use url::{ParseError, Url};

/// What the links of a document are relative to.
#[derive(Clone)]
pub struct LinkBase {
    pub url: Option<Url>,
    /// The document's, in which a link's query is sent.
    pub encoding: &'static Encoding,
}

impl LinkBase {
    /// An unknown `charset` counts as UTF-8.
    pub fn new(url: Option<Url>, charset: &str) -> Self {
        Self { url, encoding: Encoding::for_label(charset.as_bytes()).unwrap_or(encoding_rs::UTF_8) }
    }

    pub fn resolve(&self, link: &str) -> Result<Url, ParseError> {
        Url::options().base_url(self.url.as_ref()).encoding_override(Some(&|query| self.encoding.encode(query).0)).parse(link)
    }
}
