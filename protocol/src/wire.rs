//! Frames between the supervisor and a guest process: a little-endian `u32` length, then that many bytes of JSON.

use std::{collections::BTreeMap, sync::Arc};

use bytes::{Buf, BytesMut};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tabwarden_config::Limits;

use crate::{
    Code, ConsoleLevel, Fault, PageEngine, Program,
    json::{Json, mend_surrogates},
};

const PREFIX_BYTES: usize = size_of::<u32>();

/// Room for a frame's own fields around its largest payload.
const ENVELOPE_BYTES: usize = 64 * 1024;

pub type CallId = u32;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SupervisorFrame {
    /// Asks what these files import. `entry` may be among them. The answer is `Scanned`.
    Scan { entry: String, files: BTreeMap<String, String>, limits: Arc<Limits> },
    /// Sets what `Start` runs.
    Load { program: Arc<Program>, limits: Arc<Limits> },
    /// Compiles the loaded program and runs nothing. The answer is `Checked`.
    Check,
    /// Makes the process a template. For each socket that then comes in on its standard output, with a byte that is 1
    /// for the html engine, it forks a guest, which says `Forked` there.
    BecomeTemplate,
    /// Begins an execution in a fresh runtime. The answer is `Finished`.
    Start(Start),
    /// Settles a call. One that arrives between executions is dropped.
    Reply { id: CallId, outcome: Result<Json, Fault> },
    /// A `PageEvent`. One that arrives between executions is dropped.
    Event(Json),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Start {
    pub input: Json,
    pub secrets: BTreeMap<String, String>,
    pub env: BTreeMap<String, String>,
    pub timeout_ms: Option<u64>,
    /// What the default tab shows, where that is not `input.url`.
    pub open_url: Option<String>,
    pub engine: PageEngine,
}

/// Nothing in it is trusted.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum GuestFrame {
    /// By file. One that cannot be parsed imports nothing.
    Scanned(BTreeMap<String, Vec<ImportRequest>>),
    Checked(Result<(), ScriptError>),
    /// The process id of a new guest.
    Forked(i32),
    /// At most `Limits::calls_in_flight` are unanswered at once, and one more that the script is blocked on.
    Call {
        id: CallId,
        op: String,
        params: Json,
        /// The `file:line` of the script that made it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        site: Option<String>,
    },
    /// The guest no longer wants the call. It still gets its one `Reply`.
    Abandon {
        id: CallId,
    },
    Console {
        level: ConsoleLevel,
        text: String,
    },
    Notice(Notice),
    /// The last frame of an execution.
    Finished(Finished),
}

/// Something that the script has done without a call. It gets no reply.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Notice {
    /// It has read a part of the response that the supervisor named `load_id`.
    Read { load_id: String, part: ResponsePart },
    /// It has called `retry()`.
    Retry { after_ms: u32 },
    /// An action that is marked `idempotent` begins or ends.
    Idempotent(bool),
    /// It has asked the html engine for something that only a browser has.
    NeedsBrowser { what: String, site: Option<String> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ResponsePart {
    Status,
    Text,
    Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImportRequest {
    pub specifier: String,
    /// A package may have another file for `require` than for `import`.
    pub is_required: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Finished {
    pub result: Option<Json>,
    pub error: Option<ScriptError>,
    /// A step service's page records.
    pub pages: Option<Json>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptError {
    pub code: Code,
    /// Ends with the script's own file and line, where there is one.
    pub message: String,
    pub location: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("a frame of {length} bytes is over the limit of {limit}")]
    TooLong { length: usize, limit: usize },
    #[error("a frame is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
}

/// The longest frame that a guest may send.
pub fn max_frame_bytes(limits: &Limits) -> usize {
    limits.result_bytes().as_usize().saturating_add(ENVELOPE_BYTES)
}

pub fn encode(frame: &impl Serialize) -> Result<Vec<u8>, FrameError> {
    let mut bytes = vec![0; PREFIX_BYTES];
    serde_json::to_writer(&mut bytes, frame)?;
    let length = bytes.len() - PREFIX_BYTES;
    let prefix = u32::try_from(length).map_err(|_| FrameError::TooLong { length, limit: u32::MAX as usize })?;
    bytes[..PREFIX_BYTES].copy_from_slice(&prefix.to_le_bytes());
    Ok(bytes)
}

/// Takes one whole frame off the front of `buffer`, if there is one. The length is judged as soon as it has
/// arrived, and no memory is set aside on its word.
pub fn decode<T: DeserializeOwned>(buffer: &mut BytesMut, limit: usize) -> Result<Option<T>, FrameError> {
    let Some(prefix) = buffer.first_chunk() else { return Ok(None) };
    let length = u32::from_le_bytes(*prefix) as usize;
    if length > limit {
        return Err(FrameError::TooLong { length, limit });
    }
    let Some(body) = buffer[PREFIX_BYTES..].get(..length) else { return Ok(None) };
    let frame = serde_json::from_slice(&mend_surrogates(body))?;
    buffer.advance(PREFIX_BYTES + length);
    Ok(Some(frame))
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn console(text: &str) -> Vec<u8> {
        encode(&GuestFrame::Console { level: ConsoleLevel::Log, text: text.into() }).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn frames_survive_any_chunking(texts in vec(any::<String>(), 0..8), chunk in 1..40usize) {
            let stream: Vec<u8> = texts.iter().flat_map(|text| console(text)).collect();
            let (mut buffer, mut seen) = (BytesMut::new(), Vec::new());
            for bytes in stream.chunks(chunk) {
                buffer.extend_from_slice(bytes);
                while let Some(GuestFrame::Console { text, .. }) = decode(&mut buffer, 4096).unwrap() {
                    seen.push(text);
                }
            }
            prop_assert_eq!(seen, texts);
            prop_assert!(buffer.is_empty());
        }

        #[test]
        fn a_damaged_frame_is_refused_or_awaited_without_growing_the_buffer(
            text in any::<String>(),
            damage in vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
        ) {
            let mut bytes = console(&text);
            for (at, byte) in damage {
                *at.get_mut(&mut bytes) = byte;
            }
            let claimed = u32::from_le_bytes(*bytes.first_chunk().unwrap()) as usize;
            let mut buffer = BytesMut::from(&bytes[..]);
            let capacity = buffer.capacity();
            match decode::<GuestFrame>(&mut buffer, 4096) {
                Err(FrameError::TooLong { .. }) => prop_assert!(claimed > 4096),
                Ok(None) => prop_assert!(claimed <= 4096 && claimed > bytes.len() - PREFIX_BYTES),
                Ok(Some(_)) | Err(FrameError::Malformed(_)) => prop_assert!(claimed <= bytes.len() - PREFIX_BYTES),
            }
            prop_assert!(buffer.capacity() <= capacity);
        }
    }

    #[test]
    fn a_deeply_nested_result_passes_unparsed() {
        let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        let result = Some(serde_json::value::RawValue::from_string(nested.clone()).unwrap());
        let bytes = encode(&GuestFrame::Finished(Finished { result, ..Finished::default() })).unwrap();
        let Some(GuestFrame::Finished(finished)) = decode(&mut BytesMut::from(&bytes[..]), 1 << 20).unwrap() else {
            panic!("not the frame that was sent");
        };
        assert_eq!(finished.result.unwrap().get(), nested);
    }
}
