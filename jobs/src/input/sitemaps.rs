//! `--sitemap`: the pages of a site's sitemaps, through its robots.txt and its indexes.

use std::{
    collections::{HashSet, VecDeque},
    fs::File,
    io::{self, BufRead, BufReader, Read},
};

use flate2::read::MultiGzDecoder;
use tabwarden_config::{Limit, Limits};
use tabwarden_protocol::{Cause, Code, Fault};
use url::Url;

use super::{
    GZIP_SIGNATURE, Since, Sink, Stop,
    sitemap::{self, Entry, PageRows},
    text::Text,
    tidy,
};
use crate::Error;

/// RFC 9309 asks crawlers to read at least 500 KiB.
const ROBOTS_BYTES: u64 = 2 << 20;
const LONGEST_ADDRESS: usize = 2048;

/// Gives the body at an address. With `true`, that is on no origin which the user has named.
pub type Download<'a> = &'a (dyn Fn(&Url, bool) -> Result<File, Fault> + Sync);

pub struct Sitemaps<'a> {
    /// Each is a sitemap, an index, a robots.txt or a site.
    pub given: Vec<Url>,
    pub since: Option<Since>,
    /// For `crawl`: a site need have no sitemap, and only the pages that this admits are wanted.
    pub wanted: Option<&'a (dyn Fn(&Url) -> bool + Sync)>,
    pub download: Download<'a>,
}

struct Walk<'a> {
    sitemaps: &'a Sitemaps<'a>,
    limits: &'a Limits,
    /// With each, whether it is only a guess, and may be missing.
    waiting: VecDeque<(Url, bool)>,
    known: HashSet<u64>,
    rows: PageRows,
}

/// Fails once more than its limit has been read.
struct Bounded<R>(io::Take<R>, Limit);

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        if self.0.limit() == 0 { Err(io::Error::other(self.1.exceeded("it"))) } else { Ok(read) }
    }
}

impl Sitemaps<'_> {
    pub(crate) fn is_off_site(&self, url: &Url) -> bool {
        !self.given.iter().any(|given| given.origin() == url.origin())
    }

    /// Gives what was wrong with each sitemap that could not be read to its end.
    pub(crate) fn read(&self, limits: &Limits, sink: &mut dyn Sink) -> crate::Result<Vec<String>> {
        let (waiting, known, rows) = (VecDeque::new(), HashSet::new(), PageRows::new(self.since));
        let (mut walk, mut faults) = (Walk { sitemaps: self, limits, waiting, known, rows }, Vec::new());
        let mut go_on = |url: &Url, outcome: Result<(), Stop>| match outcome {
            Ok(()) => Ok(true),
            Err(Stop::Enough) => Ok(false),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::Unreadable(why)) => {
                faults.push(format!("cannot read {:.200}: {why:.400}", url.as_str()));
                Ok(true)
            }
        };
        for url in &self.given {
            go_on(url, walk.begin_at(url))?;
        }
        while let Some((url, is_guess)) = walk.waiting.pop_front()
            && go_on(&url, walk.read(&url, is_guess, sink))?
        {}
        walk.rows.tell(sink);
        Ok(faults)
    }
}

impl Walk<'_> {
    /// `None` for a guess that is not there.
    fn download(&self, url: &Url, is_guess: bool) -> Result<Option<File>, Stop> {
        match (self.sitemaps.download)(url, self.sitemaps.is_off_site(url)) {
            Ok(file) => Ok(Some(file)),
            Err(fault) if matches!(fault.cause, Cause::Cancelled | Cause::Fatal) => {
                Err(Stop::Failed(Error::Refused(fault.message)))
            }
            Err(fault) if is_guess && fault.cause == Cause::Permanent && fault.code != Code::TOO_LARGE => Ok(None),
            Err(fault) => Err(Stop::Unreadable(fault.message)),
        }
    }

    fn add(&mut self, url: Url, is_guess: bool) -> Result<(), Stop> {
        if self.known.insert(tabwarden_protocol::stable_hash(url.as_str())) {
            self.waiting.push_back((url, is_guess));
        }
        match self.limits.sitemaps() {
            limit if self.known.len() > limit.as_usize() => {
                Err(Stop::Failed(Error::Refused(limit.exceeded("the number of sitemaps"))))
            }
            _ => Ok(()),
        }
    }

    fn begin_at(&mut self, url: &Url) -> Result<(), Stop> {
        let is_crawl = self.sitemaps.wanted.is_some();
        let (is_robots, is_site) =
            (url.path() == "/robots.txt", is_crawl || url.path() == "/" && url.query().is_none());
        if !is_robots && !is_site {
            return self.add(url.clone(), false);
        }
        let at = |path| url.join(path).map_err(|error| Stop::Unreadable(error.to_string()));
        let (mut robots, before) = (Vec::new(), self.known.len());
        if let Some(file) = self.download(&at("/robots.txt")?, is_site)? {
            file.take(ROBOTS_BYTES).read_to_end(&mut robots)?;
        }
        for line in String::from_utf8_lossy(&robots).split(['\n', '\r']) {
            let named = line.split_once(':').filter(|(name, _)| tidy(name).eq_ignore_ascii_case("sitemap"));
            if let Some(named) = named.and_then(|(_, value)| url.join(value.split_whitespace().next()?).ok()) {
                self.add(named, false)?;
            }
        }
        if self.known.len() == before {
            self.add(at("/sitemap.xml")?, is_crawl)?;
        }
        // Documentation often has one of its own.
        if is_crawl { self.add(at("sitemap.xml")?, true) } else { Ok(()) }
    }

    fn read(&mut self, url: &Url, is_guess: bool, sink: &mut dyn Sink) -> Result<(), Stop> {
        let Some(mut file) = self.download(url, is_guess)?.map(BufReader::new) else { return Ok(()) };
        let is_packed = file.fill_buf()?.starts_with(GZIP_SIGNATURE);
        let bytes: Box<dyn Read> = if is_packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        let limit = self.limits.sitemap_bytes();
        let text = Text::open(Bounded(bytes.take(limit.value + 1), limit), None, self.limits.result_bytes())?;
        sitemap::read_any(text, &mut |entry| {
            let address =
                url.join(&entry.url).ok().filter(|it| matches!(it.scheme(), "http" | "https") && !entry.url.is_empty());
            match address {
                Some(address) if entry.is_sitemap && address.as_str().len() <= LONGEST_ADDRESS => {
                    self.add(address, false)
                }
                _ if entry.is_sitemap => {
                    Err(Stop::Unreadable(format!("its sitemap {} has no web address", entry.number)))
                }
                _ if self.sitemaps.wanted.is_some_and(|wanted| !address.as_ref().is_some_and(wanted)) => Ok(()),
                address => {
                    let entry = Entry { url: address.map_or(entry.url, String::from), ..entry };
                    self.rows.row(entry).map_or(Ok(()), |row| sink.row(row))
                }
            }
        })
    }
}
