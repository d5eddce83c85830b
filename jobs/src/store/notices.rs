//! Notices that no receiver has taken yet.

use rusqlite::{Connection, params};
use url::Url;

use super::{Named, Store, now_ms};
use crate::Result;

/// For one receiver of one subject. The oldest make room.
const MOST_WAITING: u32 = 1000;

pub struct NewNotice {
    pub url: Url,
    /// The server's policy is not asked about its address.
    pub is_trusted: bool,
    pub body: String,
}

pub struct Notice {
    pub key: i64,
    /// The same in every try.
    pub id: String,
    pub url: String,
    pub is_trusted: bool,
    pub body: String,
    pub tries: u32,
}

/// What waits for one receiver.
pub struct Undelivered {
    pub url: String,
    pub count: u64,
    pub error: Option<String>,
}

pub(super) fn add(db: &Connection, subject: &str, url: &Url, is_trusted: bool, body: Option<&str>) -> Result<()> {
    let id = format!("msg_{:032x}", fastrand::u128(..));
    db.change("add_notice", params![id, subject, url.as_str(), is_trusted, body, now_ms()])?;
    db.change("trim_notices", params![subject, url.as_str(), MOST_WAITING])?;
    Ok(())
}

impl Store {
    /// Stores a notice, with its id, before what it will say is known. However the process ends, it is not lost.
    pub fn promise_notices(&self, subject: &str, urls: &[Url]) -> Result<()> {
        for url in urls {
            if self.db.first("is_notice_promised", [subject, url.as_str()], |_| Ok(()))?.is_none() {
                add(&self.db, subject, url, true, None)?;
            }
        }
        Ok(())
    }

    /// Makes the promised notices due. One that has been tried before keeps its body. Says whether there is any.
    pub fn fill_notices(&self, subject: &str, body: &str) -> Result<bool> {
        Ok(self.db.change("fill_notices", params![subject, body, now_ms()])? > 0)
    }

    /// Those that may be sent now, in the order of their making for each receiver. `subjects` is a glob.
    pub fn notices_in_line(&self, subjects: &str, most: usize) -> Result<Vec<Notice>> {
        Ok(self.db.all("notices_in_line", params![subjects, now_ms(), most], |row| {
            Ok(Notice {
                key: row.get("key")?,
                id: row.get("id")?,
                url: row.get("url")?,
                is_trusted: row.get("is_trusted")?,
                body: row.get("body")?,
                tries: row.get("tries")?,
            })
        })?)
    }

    pub fn postpone_notice(&self, key: i64, due_ms: u64, error: &str, is_refused: bool) -> Result<()> {
        Ok(self.db.change("postpone_notice", params![key, due_ms, error, is_refused]).map(drop)?)
    }

    pub fn remove_notice(&self, key: i64) -> Result<()> {
        Ok(self.db.change("remove_notice", [key]).map(drop)?)
    }

    pub fn remove_notices(&self, subject: &str) -> Result<()> {
        Ok(self.db.change("remove_notices", [subject]).map(drop)?)
    }

    /// Drops those that are older than `age_ms` and have been tried, or `untried_age_ms`. Gives their addresses.
    pub fn expire_notices(&self, subjects: &str, age_ms: u64, untried_age_ms: u64) -> Result<Vec<String>> {
        let [tried, untried] = [age_ms, untried_age_ms].map(|age| now_ms().saturating_sub(age));
        Ok(self.db.all("expire_notices", params![subjects, tried, untried], |row| row.get(0))?)
    }

    pub fn undelivered(&self, subject: &str) -> Result<Vec<Undelivered>> {
        Ok(self.db.all("undelivered", [subject], |row| {
            let (url, count, error) = row.try_into()?;
            Ok(Undelivered { url, count, error })
        })?)
    }
}
