//! Splits the browser's pipe into messages, each ended by a NUL.

use tokio_util::{
    bytes::{Buf, BytesMut},
    codec::Decoder,
};

/// Enough of a message to hold its id.
const HEAD_BYTES: usize = 32;

#[derive(Debug, PartialEq, Eq)]
pub enum Incoming {
    Whole(BytesMut),
    /// The start of a message that is over the limit. The rest is skipped as it arrives.
    Oversized(BytesMut),
}

pub struct NulDelimited {
    limit: usize,
    searched: usize,
    skipping: bool,
}

impl NulDelimited {
    pub fn new(limit: usize) -> Self {
        Self { limit, searched: 0, skipping: false }
    }
}

impl Decoder for NulDelimited {
    type Item = Incoming;
    type Error = std::io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Incoming>, Self::Error> {
        loop {
            let end = memchr::memchr(0, &buffer[self.searched..]).map(|offset| self.searched + offset);
            self.searched = 0;
            if self.skipping {
                buffer.advance(end.map_or(buffer.len(), |end| end + 1));
                self.skipping = end.is_none();
                if self.skipping {
                    return Ok(None);
                }
            } else if end.unwrap_or(buffer.len()) > self.limit {
                self.skipping = true;
                return Ok(Some(Incoming::Oversized(buffer.split_to(HEAD_BYTES.min(self.limit)))));
            } else if let Some(end) = end {
                let message = buffer.split_to(end);
                buffer.advance(1);
                if message.len() > 1 << 20 {
                    // Otherwise the largest message ever read would set the buffer's size for good.
                    *buffer = BytesMut::from(&buffer[..]);
                }
                return Ok(Some(Incoming::Whole(message)));
            } else {
                self.searched = buffer.len();
                return Ok(None);
            }
        }
    }
}

/// The id of a reply that cannot be parsed. Chromium writes it first.
pub fn leading_id(message: &[u8]) -> Option<u64> {
    let digits = message.strip_prefix(br#"{"id":"#)?.split(|byte| !byte.is_ascii_digit()).next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oversized_message_is_named_and_skipped_however_it_is_cut() {
        let stream = format!("first\0{{\"id\":7,\"result\":\"{}\"}}\0last\0", "x".repeat(200));
        for chunk in [1, 7, 64, 1000] {
            let (mut codec, mut buffer, mut seen) = (NulDelimited::new(100), BytesMut::new(), Vec::new());
            for bytes in stream.as_bytes().chunks(chunk) {
                buffer.extend_from_slice(bytes);
                while let Some(message) = codec.decode(&mut buffer).unwrap() {
                    seen.push(match message {
                        Incoming::Whole(bytes) => String::from_utf8(bytes.to_vec()).unwrap(),
                        Incoming::Oversized(head) => format!("oversized {:?}", leading_id(&head)),
                    });
                }
                assert!(buffer.len() <= 100);
            }
            assert_eq!(seen, ["first", "oversized Some(7)", "last"]);
        }
    }
}
