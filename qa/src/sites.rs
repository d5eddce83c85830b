//! The sites to test.

use anyhow::{Context, Result, ensure};
use tabwarden_config::Limits;
use tabwarden_jobs::{InputFile, with_scheme};
use url::Url;

const MOST_SITES: usize = 10_000;

#[derive(Clone)]
pub struct Site {
    pub url: Url,
    /// As it was given, but with a scheme. Specs join paths to it as text.
    pub typed: String,
    /// What reports call it.
    pub label: String,
}

impl Site {
    pub fn new(address: &str) -> Result<Self> {
        let url = Url::parse(&with_scheme(address)).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.with_context(|| format!("`{address:.200}` is not the http or https address of a site"))?;
        let label = url[url::Position::BeforeHost..].trim_end_matches('/').to_owned();
        Ok(Self { label, typed: with_scheme(address).trim().to_owned(), url })
    }

    /// Each row has a `url`, and may have a `name`.
    pub fn read_all(file: &InputFile, limits: &Limits) -> Result<Vec<Self>> {
        let (mut sites, name) = (Vec::<Self>::new(), file.path.display());
        for (at, row) in file.rows(limits.result_bytes(), MOST_SITES)?.iter().enumerate() {
            let cell = |wanted: &str| {
                row.iter().find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))?.1.as_str().map(str::trim)
            };
            let address = cell("url")
                .with_context(|| format!("site {} of {name} has no `url`; give that column its name", at + 1))?;
            let mut site = Self::new(address).with_context(|| format!("site {} of {name}", at + 1))?;
            site.label = cell("name").filter(|label| !label.is_empty()).map_or(site.label, Into::into);
            if sites.iter().any(|other| other.label == site.label) {
                site.label += &format!(" ({})", at + 1);
            }
            sites.push(site);
        }
        ensure!(!sites.is_empty(), "{name} lists no site; it needs a column `url`, and a row below it");
        Ok(sites)
    }
}
