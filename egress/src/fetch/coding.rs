//! Content codings, undone as leniently as a browser does it.

use std::{io, pin::Pin};

use async_compression::{
    tokio::bufread::{BrotliDecoder, DeflateDecoder, ZstdDecoder},
    zstd::DParameter,
};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

pub(super) const ACCEPTED: &str = "gzip, deflate, br, zstd";

/// Each coding has a decoder with a window of its own.
const MOST_CODINGS: usize = 8;
const BUFFER_BYTES: usize = 64 << 10;
/// The 8 MiB of RFC 9659.
const ZSTD_WINDOW_LOG: u32 = 23;

pub(super) type Reader = Pin<Box<dyn AsyncBufRead + Send + Sync>>;

#[derive(Clone, Copy)]
pub(super) enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// The codings of a `Content-Encoding` header. Servers also write `none`, `identity` or a charset there.
pub(super) fn codings_of(header: &str) -> Vec<Coding> {
    let coding = |name: &str| match &*name.trim().to_ascii_lowercase() {
        "gzip" | "x-gzip" => Some(Coding::Gzip),
        "deflate" => Some(Coding::Deflate),
        "br" => Some(Coding::Brotli),
        "zstd" => Some(Coding::Zstd),
        _ => None,
    };
    header.split(',').filter_map(coding).collect()
}

/// Like a browser, it reads no checksum, and nothing else that follows the packed data.
pub(super) async fn unpack(mut reader: Reader, codings: &[Coding]) -> io::Result<Reader> {
    if codings.len() > MOST_CODINGS {
        return Err(io::Error::other(format!("it is packed more than {MOST_CODINGS} times")));
    }
    for coding in codings.iter().rev() {
        if reader.fill_buf().await?.is_empty() {
            break;
        }
        reader = match coding {
            Coding::Gzip => buffered(DeflateDecoder::new(after_gzip_header(reader).await?)),
            Coding::Deflate => buffered(DeflateDecoder::new(after_zlib_header(reader).await?)),
            Coding::Brotli => buffered(BrotliDecoder::new(reader)),
            Coding::Zstd => {
                let mut decoder = ZstdDecoder::with_params(reader, &[DParameter::window_log_max(ZSTD_WINDOW_LOG)]);
                decoder.multiple_members(true);
                buffered(decoder)
            }
        };
    }
    Ok(reader)
}

fn buffered(decoder: impl AsyncRead + Send + Sync + 'static) -> Reader {
    Box::pin(BufReader::with_capacity(BUFFER_BYTES, decoder))
}

/// RFC 1952, section 2.3.
async fn after_gzip_header(mut reader: Reader) -> io::Result<Reader> {
    const HAS_CHECKSUM: u8 = 2;
    const HAS_EXTRA: u8 = 4;
    const HAS_NAME: u8 = 8;
    const HAS_COMMENT: u8 = 16;

    let mut header = [0; 10];
    reader.read_exact(&mut header).await?;
    let [0x1f, 0x8b, 8, flags, ..] = header else { return Err(io::Error::other("it is not gzip, as it says")) };
    if flags & HAS_EXTRA != 0 {
        let mut extra = vec![0; reader.read_u16_le().await?.into()];
        reader.read_exact(&mut extra).await?;
    }
    for _ in [HAS_NAME, HAS_COMMENT].iter().filter(|text| flags & **text != 0) {
        (&mut reader).take(BUFFER_BYTES as u64).read_until(0, &mut Vec::new()).await?;
    }
    if flags & HAS_CHECKSUM != 0 {
        reader.read_u16().await?;
    }
    Ok(reader)
}

/// Some servers leave out the header of RFC 1950.
async fn after_zlib_header(mut reader: Reader) -> io::Result<Reader> {
    let start = reader.read_u16().await?;
    let is_header = start & 0x8f00 == 0x0800 && start % 31 == 0;
    Ok(if is_header { reader } else { Box::pin(io::Cursor::new(start.to_be_bytes()).chain(reader)) })
}
