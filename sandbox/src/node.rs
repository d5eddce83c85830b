//! The native half of Node's `crypto` and `zlib`, as `js/node/native.d.ts` describes it.

use std::{io::Read, num::NonZeroU32};

use flate2::{Compression, read as flate};
use md5::{Digest, Md5};
use ring::{digest, hmac, pbkdf2};
use rquickjs::{Ctx, Exception, Object, Result, TypedArray, function::Func};

use crate::runtime::{Charge, State};

type Bytes<'js> = TypedArray<'js, u8>;

const CHUNK_BYTES: u64 = 1 << 20;
const BROTLI_BUFFER_BYTES: usize = 4096;
const BROTLI_WINDOW_BITS: u32 = 22;
/// A native loop cannot be interrupted. This much takes a second or so.
const MOST_ROUNDS: usize = 5_000_000;

pub fn install<'js>(native: &Object<'js>) -> Result<()> {
    native.set("digest", Func::from(hash))?;
    native.set("hmac", Func::from(sign))?;
    native.set("pbkdf2", Func::from(derive))?;
    native.set("randomBytes", Func::from(random_bytes))?;
    native.set("convert", Func::from(convert))
}

fn copy_of(bytes: &Bytes) -> Vec<u8> {
    // SAFETY: no JavaScript runs before the copy is made, so the buffer can be neither detached nor resized.
    unsafe { bytes.as_bytes() }.unwrap_or_default().to_vec()
}

/// Memory that counts against the heap while it is being filled.
fn zeros(ctx: &Ctx, length: usize) -> Result<Vec<u8>> {
    Charge::new(State::of(ctx).budget.clone()).add(ctx, length)?;
    Ok(vec![0; length])
}

fn algorithms(name: &str) -> Option<(hmac::Algorithm, pbkdf2::Algorithm)> {
    Some(match name {
        "sha1" => (hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, pbkdf2::PBKDF2_HMAC_SHA1),
        "sha256" => (hmac::HMAC_SHA256, pbkdf2::PBKDF2_HMAC_SHA256),
        "sha384" => (hmac::HMAC_SHA384, pbkdf2::PBKDF2_HMAC_SHA384),
        "sha512" => (hmac::HMAC_SHA512, pbkdf2::PBKDF2_HMAC_SHA512),
        _ => return None,
    })
}

fn hash<'js>(ctx: Ctx<'js>, name: String, data: Bytes<'js>) -> Result<Option<Bytes<'js>>> {
    let data = copy_of(&data);
    let sum = match algorithms(&name) {
        Some((algorithm, _)) => Some(digest::digest(algorithm.digest_algorithm(), &data).as_ref().to_vec()),
        None => (name == "md5").then(|| Md5::digest(&data).to_vec()),
    };
    sum.map(|sum| Bytes::new_copy(ctx, sum)).transpose()
}

fn sign<'js>(ctx: Ctx<'js>, name: String, key: Bytes<'js>, data: Bytes<'js>) -> Result<Option<Bytes<'js>>> {
    let tag =
        algorithms(&name).map(|(algorithm, _)| hmac::sign(&hmac::Key::new(algorithm, &copy_of(&key)), &copy_of(&data)));
    tag.map(|tag| Bytes::new_copy(ctx, tag)).transpose()
}

fn derive<'js>(
    ctx: Ctx<'js>,
    name: String,
    secret: Bytes<'js>,
    salt: Bytes<'js>,
    rounds: u32,
    length: u32,
) -> Result<Option<Bytes<'js>>> {
    let Some((hash, algorithm)) = algorithms(&name) else { return Ok(None) };
    let work = (length as usize).div_ceil(hash.digest_algorithm().output_len()).saturating_mul(rounds as usize);
    let rounds = NonZeroU32::new(rounds).filter(|_| work <= MOST_ROUNDS);
    let rounds =
        rounds.ok_or_else(|| Exception::throw_range(&ctx, &format!("pbkdf2 does 1 to {MOST_ROUNDS} iterations")))?;
    let mut key = zeros(&ctx, length as usize)?;
    pbkdf2::derive(algorithm, rounds, &copy_of(&salt), &copy_of(&secret), &mut key);
    Bytes::new_copy(ctx, key).map(Some)
}

fn random_bytes(ctx: Ctx<'_>, length: u32) -> Result<Bytes<'_>> {
    State::need_job(&ctx)?;
    let mut bytes = zeros(&ctx, length as usize)?;
    getrandom::fill(&mut bytes).map_err(|error| Exception::throw_message(&ctx, &error.to_string()))?;
    Bytes::new_copy(ctx, bytes)
}

/// `how` is the name of a function of Node's `zlib`.
fn convert<'js>(ctx: Ctx<'js>, how: String, data: Bytes<'js>, level: u32) -> Result<Bytes<'js>> {
    let (data, effort) = (copy_of(&data), Compression::new(level.min(9)));
    let mut reader: Box<dyn Read> = match &*how {
        "gzip" => Box::new(flate::GzEncoder::new(&data[..], effort)),
        "gunzip" => Box::new(flate::MultiGzDecoder::new(&data[..])),
        "deflate" => Box::new(flate::ZlibEncoder::new(&data[..], effort)),
        "inflate" => Box::new(flate::ZlibDecoder::new(&data[..])),
        "deflateRaw" => Box::new(flate::DeflateEncoder::new(&data[..], effort)),
        "inflateRaw" => Box::new(flate::DeflateDecoder::new(&data[..])),
        "brotliCompress" => {
            Box::new(brotli::CompressorReader::new(&data[..], BROTLI_BUFFER_BYTES, effort.level(), BROTLI_WINDOW_BITS))
        }
        _ => Box::new(brotli::Decompressor::new(&data[..], BROTLI_BUFFER_BYTES)),
    };
    let (mut converted, mut charge) = (Vec::new(), Charge::new(State::of(&ctx).budget.clone()));
    loop {
        match reader.by_ref().take(CHUNK_BYTES).read_to_end(&mut converted) {
            Ok(0) => return Bytes::new_copy(ctx, converted),
            Ok(length) => charge.add(&ctx, length)?,
            Err(error) => return Err(Exception::throw_message(&ctx, &format!("{how}: {error}"))),
        }
    }
}
