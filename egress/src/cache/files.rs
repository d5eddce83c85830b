//! The cache on disk: a file for each answer, sealed with its key. An answer may repeat a secret or set a session's
//! cookie, so it can be read only by one who can make the same request.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Read, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use ring::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    digest::{SHA256, digest},
    rand::{SystemRandom, generate},
};
use tabwarden_protocol::{CachedResponse, json::to_json};
use tempfile::NamedTempFile;

use super::keys::Key;
use crate::lock;

/// What the smallest file takes on a disk.
const BLOCK_BYTES: u64 = 4096;
const DRAFT: &str = ".answer-";

/// The bytes in the cache, once this process has counted them. Other processes add to them unseen until the next count.
#[derive(Clone, Default)]
pub struct Usage(Arc<Mutex<Option<u64>>>);

pub struct Folder {
    path: PathBuf,
    budget: u64,
    usage: Usage,
}

fn cipher(key: &Key) -> LessSafeKey {
    LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("a key has 32 bytes"))
}

/// Other things may share the folder's name, so only files with such names are ever removed.
fn entries_in(folder: &Path) -> io::Result<impl Iterator<Item = fs::DirEntry>> {
    let is_ours =
        |name: &str| name.starts_with(DRAFT) || name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    Ok(fs::read_dir(folder)?.flatten().filter(move |entry| entry.file_name().to_str().is_some_and(is_ours)))
}

/// Removes the answers that are at least `age` old, and gives their number.
pub fn clear_cache(folder: &Path, age: Duration) -> io::Result<usize> {
    if !folder.exists() {
        return Ok(0);
    }
    let is_old = |entry: &fs::DirEntry| {
        entry.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().unwrap_or_default() >= age)
    };
    Ok(entries_in(folder)?.filter(is_old).filter(|entry| fs::remove_file(entry.path()).is_ok()).count())
}

impl Folder {
    pub fn new(path: PathBuf, budget: u64, usage: Usage) -> Self {
        Self { path, budget, usage }
    }

    fn path_of(&self, key: &Key) -> PathBuf {
        self.path.join(digest(&SHA256, key).as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    }

    /// One that is damaged is as good as missing.
    pub fn read(&self, key: &Key, max_age: Option<Duration>) -> Option<CachedResponse> {
        let mut file = File::open(self.path_of(key)).ok()?;
        let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        if max_age.is_some_and(|most| age > most) {
            return None;
        }
        let mut sealed = Vec::new();
        file.read_to_end(&mut sealed).ok()?;
        let (nonce, rest) = sealed.split_first_chunk_mut::<NONCE_LEN>()?;
        let opened = cipher(key).open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest).ok()?;
        let (head, body) = opened.split_at(opened.iter().position(|byte| *byte == b'\n')?);
        let (status, headers) = serde_json::from_slice(head).ok()?;
        Some(CachedResponse { status, headers, body: body[1..].to_vec() })
    }

    pub fn write(&self, key: &Key, CachedResponse { status, headers, body }: &CachedResponse) -> io::Result<()> {
        let failed = |_| io::Error::other("it could not be sealed");
        let mut sealed = [to_json(&(status, headers)).get().as_bytes(), b"\n", body].concat();
        let nonce: [u8; NONCE_LEN] = generate(&SystemRandom::new()).map_err(failed)?.expose();
        cipher(key)
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed)
            .map_err(failed)?;
        let bytes = ((NONCE_LEN + sealed.len()) as u64).next_multiple_of(BLOCK_BYTES);
        if bytes > self.budget {
            return Err(io::Error::other("one is larger than the limit cache_bytes"));
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        self.make_room(bytes)?;
        let mut draft = NamedTempFile::with_prefix_in(DRAFT, &self.path)?;
        draft.write_all(&nonce)?;
        draft.write_all(&sealed)?;
        draft.persist(self.path_of(key)).map(drop).map_err(|failure| failure.error)
    }

    pub fn remove(&self, key: &Key) {
        let _ = fs::remove_file(self.path_of(key));
    }

    /// The oldest go, and a fifth of the budget with them, so that the folder is seldom listed.
    fn make_room(&self, bytes: u64) -> io::Result<()> {
        let mut usage = lock(&self.usage.0);
        let mut used = usage.unwrap_or(u64::MAX);
        if used.saturating_add(bytes) > self.budget {
            let describe = |entry: fs::DirEntry| {
                let facts = entry.metadata().ok()?;
                Some((facts.modified().ok()?, facts.len().next_multiple_of(BLOCK_BYTES), entry.file_name()))
            };
            let mut files: Vec<(SystemTime, u64, _)> = entries_in(&self.path)?.filter_map(describe).collect();
            files.sort_unstable();
            used = files.iter().map(|(_, size, _)| size).sum();
            let goal = if used + bytes > self.budget { self.budget / 5 * 4 } else { self.budget };
            for (_, size, name) in files {
                if used + bytes > goal && fs::remove_file(self.path.join(name)).is_ok() {
                    used -= size;
                }
            }
        }
        *usage = Some(used + bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_answers_make_room_and_none_can_be_read_off_the_disk() {
        let place = tempfile::tempdir().unwrap();
        let folder = Folder::new(place.path().join("cache"), 10 * BLOCK_BYTES, Usage::default());
        let answer = CachedResponse { status: 200, headers: Vec::new(), body: b"hunter2\n".repeat(10) };
        for number in 0..30 {
            folder.write(&[number; 32], &answer).unwrap();
            let written = SystemTime::now() - Duration::from_secs(1000 - u64::from(number));
            File::open(folder.path_of(&[number; 32])).unwrap().set_modified(written).unwrap();
            assert!(fs::read_dir(&folder.path).unwrap().count() <= 10);
        }
        assert!(folder.read(&[0; 32], None).is_none());
        assert_eq!(folder.read(&[29; 32], None).unwrap().body, answer.body);
        assert!(folder.read(&[29; 32], Some(Duration::from_secs(60))).is_none());
        assert!(!String::from_utf8_lossy(&fs::read(folder.path_of(&[29; 32])).unwrap()).contains("hunter2"));
    }
}
