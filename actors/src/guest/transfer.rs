//! The calls that move bytes between a job's files and its script, its pages or the network.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tabwarden_egress::Request;
use tabwarden_protocol::{Code, Fault, syscall::*};
use url::Url;

use super::{dispatch::spot, execution::Execution, fetch::http_url, files::check_save_to};
use crate::{
    call::CallContext,
    session::{OpenedContext, context_of},
    target::UploadToPage,
};

const MAX_FILENAME_CHARS: usize = 180;
/// Leaves room, within the file system's 255, for a number that makes the name unique.
const MAX_FILENAME_BYTES: usize = 240;

fn decode(base64: &str) -> Result<Vec<u8>, Fault> {
    let compact: Vec<u8> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64_STANDARD.decode(compact).map_err(|why| Fault::bad_input(format!("`base64` is not base64: {why}")))
}

/// The last part of `name`, without what a file system could take amiss.
fn clean_filename(name: &str) -> Option<String> {
    let last = name.rsplit(['/', '\\']).next()?.trim();
    let safe = |c: char| if c.is_control() || "<>:\"?*|".contains(c) { '_' } else { c };
    let mut cleaned: String = last.chars().map(safe).take(MAX_FILENAME_CHARS).collect();
    cleaned.truncate(cleaned.floor_char_boundary(MAX_FILENAME_BYTES));
    (!cleaned.trim_matches('.').is_empty()).then_some(cleaned)
}

fn name_for(mime_type: &str) -> String {
    let essence = mime_type.split(';').next().unwrap_or_default().trim();
    let known = mime_guess::get_mime_extensions_str(essence).unwrap_or_default();
    let subtype = essence.rsplit('/').next().unwrap_or_default();
    let usual = known.iter().find(|extension| [subtype, "txt", "bin"].contains(extension)).or(known.first());
    format!("download.{}", usual.unwrap_or(&"bin"))
}

impl Execution {
    pub async fn read_file(&self, call: FsRead) -> Result<String, Fault> {
        let bytes = self.files.read(&call.path, self.limits().result_bytes()).await?;
        Ok(if call.binary == Some(true) {
            BASE64_STANDARD.encode(bytes)
        } else {
            String::from_utf8_lossy(&bytes).into_owned()
        })
    }

    pub async fn write_file(&self, call: FsWrite) -> Result<Value, Fault> {
        let bytes = match call.base64 {
            Some(base64) => decode(&base64)?,
            None => call.text.unwrap_or_default().into_bytes(),
        };
        let (path, bytes) = self.files.write(&call.path, bytes, call.append == Some(true)).await?;
        Ok(json!({ "ok": true, "path": path, "bytes": bytes }))
    }

    pub async fn download(&self, call: Download) -> Result<Value, Fault> {
        let asked = call.filename.as_deref().and_then(clean_filename);
        let path_for = |found: Option<String>, mime_type: &str| {
            format!("/artifacts/{}", asked.clone().or(found).unwrap_or_else(|| name_for(mime_type)))
        };
        let (path, bytes) = match (call.base64, call.url) {
            (Some(base64), _) => {
                self.save_bytes(&path_for(None, call.mime_type.as_deref().unwrap_or_default()), &decode(&base64)?)
                    .await?
            }
            (None, Some(url)) => match data_url::DataUrl::process(&url) {
                Ok(data) => {
                    let (bytes, _) =
                        data.decode_to_vec().map_err(|_| Fault::bad_input("the data: URL's base64 is malformed"))?;
                    self.save_bytes(&path_for(None, &data.mime_type().to_string()), &bytes).await?
                }
                Err(_) => {
                    let mut fetched =
                        self.fetch_from_host(Request::get(http_url(&url, None)?), Some(&self.session)).await?;
                    fetched.require_success()?;
                    let header = |name| fetched.headers.get(name).map_or("", String::as_str);
                    let offered =
                        header("content-disposition").split(';').find_map(|part| part.trim().strip_prefix("filename="));
                    let in_url = Url::parse(&fetched.url)
                        .map(|url| percent_decode_str(url.path()).decode_utf8_lossy().into_owned());
                    let found =
                        offered.map(|name| name.trim_matches('"')).or(in_url.as_deref().ok()).and_then(clean_filename);
                    let path = path_for(found, header("content-type"));
                    self.save_body(&mut fetched.body, &path, true).await?
                }
            },
            (None, None) => return Err(Fault::bad_input("sys.download needs `url` or `base64`")),
        };
        Ok(json!({ "downloadId": self.files.next_download_id(), "filename": asked, "path": path, "bytes": bytes }))
    }

    async fn save_bytes(&self, path: &str, bytes: &[u8]) -> Result<(String, u64), Fault> {
        let mut draft = self.files.draft(path)?;
        draft.write(bytes).await?;
        draft.keep(true).await
    }

    pub async fn take_download(&self, call: PageDownload) -> Result<Value, Fault> {
        let context = self
            .ask_in(context_of(call.tab_id), OpenedContext)
            .await?
            .ok_or_else(|| Fault::bad_input("there is no such download"))?;
        let file = context.downloaded(self.tenant.id, &call.download_id).await?;
        let path = call.save_to.unwrap_or_else(|| format!("/scratch/downloads/{}", call.download_id));
        let (path, bytes) = self.files.copy_in(&file, &path).await?;
        Ok(json!({ "path": path, "bytes": bytes }))
    }

    pub async fn screenshot(&self, call: Screenshot, cx: &CallContext) -> Result<Value, Fault> {
        let (save_to, format) = (call.save_to.clone(), call.format.unwrap_or(ImageFormat::Png));
        save_to.as_deref().map(check_save_to).transpose()?;
        let tab_id = self.find(call.tab_id).await?.page.id();
        let base64 = self.relay(call.tab_id, call, cx).await?;
        let mut result =
            json!({ "tabId": tab_id, "format": format, "contentType": format!("image/{}", format.as_str()) });
        if let Some(path) = save_to {
            let (path, bytes) = self.files.write(&path, decode(&base64)?, false).await?;
            (result["path"], result["bytes"]) = (path.into(), bytes.into());
        } else {
            let bytes = base64.trim_end_matches('=').len() * 3 / 4;
            if bytes > self.limits().result_bytes().as_usize() {
                return Err(Fault::too_large(
                    "the picture (which `saveTo` would write to a file)",
                    self.limits().result_bytes(),
                ));
            }
            (result["base64"], result["bytes"]) = (base64.into(), bytes.into());
        }
        Ok(result)
    }

    pub async fn upload(&self, call: Upload, cx: &CallContext) -> Result<Value, Fault> {
        let bytes = self.files.read(&call.path, self.limits().fetch_bytes()).await?;
        let filename = clean_filename(call.filename.as_deref().unwrap_or(&call.path));
        let filename = filename.ok_or_else(|| Fault::new(Code::BAD_INPUT, "`filename` is empty"))?;
        let mime_type = call
            .mime_type
            .clone()
            .unwrap_or_else(|| mime_guess::from_path(&filename).first_or_octet_stream().to_string());
        let method = call.method.unwrap_or(UploadMethod::Auto);
        let file = json!({ "selector": call.selector, "method": method, "filename": filename, "mimeType": mime_type, "base64": BASE64_STANDARD.encode(&bytes) });
        let tab_id = self.find(call.tab_id).await?.page.id();
        let (done, document_id) = self.relay(call.tab_id, UploadToPage(file, spot!(call)), cx).await?;
        Ok(json!({
            "ok": true,
            "op": "upload",
            "methodUsed": done["methodUsed"],
            "tabId": tab_id,
            "documentId": document_id,
            "frameId": call.frame_id.unwrap_or(0),
            "path": call.path,
            "filename": filename,
            "mimeType": mime_type,
            "bytes": bytes.len(),
            "filesCount": 1,
            "changeDispatched": done["changeDispatched"],
            "trusted": false,
            "target": done["target"],
            "siteAccepted": "unknown",
        }))
    }
}
