//! `sys.download` and `saveTo`: a response as a file, if it is the file that was asked for.

use actix::Addr;
use mime_guess::mime;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use tabwarden_egress::Request;
use tabwarden_protocol::{Code, Fault, challenge, sign_in, syscall::Download};
use url::Url;

use super::{
    execution::Execution,
    files::{Files, clean_filename, decode_base64},
    http::{Fetched, http_url, send},
};
use crate::session::Session;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Downloaded {
    download_id: u32,
    filename: Option<String>,
    path: String,
    bytes: u64,
    status: Option<u16>,
    content_type: String,
    url: Option<String>,
}

fn name_for(mime_type: &str) -> String {
    let essence = mime_type.split(';').next().unwrap_or_default().trim();
    let known = mime_guess::get_mime_extensions_str(essence).unwrap_or_default();
    let subtype = essence.rsplit('/').next().unwrap_or_default();
    let usual = known.iter().find(|extension| [subtype, "txt", "bin"].contains(extension)).or(known.first());
    format!("download.{}", usual.unwrap_or(&"bin"))
}

/// The name that a `Content-Disposition` header offers.
fn offered_name(header: &str) -> Option<String> {
    let parameter = |name: &str| {
        let start = header.to_ascii_lowercase().find(name)? + name.len();
        let value = header[start..].trim_start();
        value.strip_prefix('"').map_or_else(|| value.split(';').next(), |quoted| quoted.split('"').next())
    };
    let encoded = parameter("filename*=").and_then(|value| value.splitn(3, '\'').nth(2));
    encoded
        .map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned())
        .or(parameter("filename=").map(Into::into))
}

/// Whether a file of this name cannot be a web page. Any text may be saved as `.txt`, and any bytes as `.bin`.
fn names_other_than_html(name: &str) -> bool {
    mime_guess::from_path(name).first().is_some_and(|kind| match kind.type_() {
        mime::TEXT => {
            ["csv", "tab-separated-values", "css", "javascript", "calendar"].contains(&kind.subtype().as_str())
        }
        mime::APPLICATION => !["xhtml", "octet-stream", "x-httpd-php"].contains(&kind.subtype().as_str()),
        kind => [mime::IMAGE, mime::AUDIO, mime::VIDEO, mime::FONT].contains(&kind),
    })
}

/// By its content, since servers give files the type of a page and pages the type of a file.
fn is_html(start: &str, content_type: &str) -> bool {
    let start = start.trim_start_matches('\u{feff}').trim_start().to_ascii_lowercase();
    let opens = |tags: &[&str]| tags.iter().any(|tag| start.starts_with(tag));
    opens(&["<!doctype html", "<html"])
        || content_type.to_ascii_lowercase().contains("html")
            && start.starts_with('<')
            && (!opens(&["<?xml", "<svg"]) || start.contains("<html"))
}

/// Refuses a web page that came in place of the file that `asked` or `path` names.
fn refuse_page(asked: &Url, fetched: &Fetched, path: &str, start: &[u8]) -> Result<(), Fault> {
    let (url, start) = (&fetched.url, String::from_utf8_lossy(start));
    if let Some(provider) = challenge::provider(fetched.status, &fetched.headers, Some(&start)) {
        let message = format!("{url:.200} answered with a challenge for robots ({provider}) in place of the file");
        return Err(Fault::new(Code::BLOCKED, message).transient());
    }
    let is_binary = |name: &&str| {
        let is_known = |kind: mime::Mime| {
            kind.type_() != mime::TEXT && !["json", "xml"].iter().any(|text| kind.essence_str().contains(text))
        };
        names_other_than_html(name) && mime_guess::from_path(name).first().is_some_and(is_known)
    };
    let is_json = fetched.header("content-type").contains("json") && start.trim_start().starts_with('{');
    if let Some(name) = [path, asked.path()].into_iter().find(|name| !name.is_empty()).filter(is_binary)
        && (is_json || start.is_empty())
    {
        let what = if is_json { format!("JSON ({:.200})", start.trim()) } else { "nothing".to_owned() };
        return Err(Fault::new(Code::FETCH_FAILED, format!("{url:.200} answered with {what} in place of {name:.200}")));
    }
    // Some sites export a spreadsheet as HTML.
    let is_attachment = fetched.header("content-disposition").to_ascii_lowercase().starts_with("attachment");
    if is_attachment || !is_html(&start, fetched.header("content-type")) {
        return Ok(());
    }
    if Url::parse(url).is_ok_and(|url| sign_in::is_redirect_to_it(asked, &url)) && sign_in::has_password_field(&start) {
        let message = format!("{asked:.200} led to the sign-in page {url:.200}; sign in with --profile or --setup");
        return Err(Fault::new(Code::LOGIN_REQUIRED, message));
    }
    let keeps_the_page = mime_guess::from_path(path).first().is_some_and(|kind| kind.subtype() == mime::HTML);
    match [path, asked.path()].into_iter().find(|name| !keeps_the_page && names_other_than_html(name)) {
        Some(name) => Err(Fault::new(
            Code::FETCH_FAILED,
            format!(
                "{url:.200} answered with an HTML page in place of {:.100}; open it in a browser to see why, or to \
                 keep the page, give it a name that ends with .html",
                name.rsplit('/').next().unwrap_or(name)
            ),
        )),
        None => Ok(()),
    }
}

pub async fn download(
    execution: &Execution,
    session: &Addr<Session>,
    files: &Files,
    call: Download,
) -> Result<Downloaded, Fault> {
    let filename = call.filename.as_deref().and_then(clean_filename);
    let path_for = |found: Option<String>, mime_type: &str| {
        let mime_type = call.mime_type.as_deref().unwrap_or(mime_type);
        format!("/artifacts/{}", filename.clone().or(found).unwrap_or_else(|| name_for(mime_type)))
    };
    let (content, content_type) = match (&call.base64, &call.url) {
        (Some(base64), _) => (decode_base64(base64)?, call.mime_type.clone().unwrap_or_default()),
        (None, Some(url)) if let Ok(data) = data_url::DataUrl::process(url) => {
            let decoded = data.decode_to_vec().map_err(|_| Fault::bad_input("the data: URL's base64 is malformed"));
            (decoded?.0, data.mime_type().to_string())
        }
        (None, Some(url)) => {
            let asked = http_url(url, None)?;
            let mut fetched = send(execution, Request::get(asked.clone()), Some(session), None).await?;
            let in_url = Url::parse(&fetched.url).unwrap_or_else(|_| asked.clone());
            let found = offered_name(fetched.header("content-disposition"))
                .unwrap_or_else(|| percent_decode_str(in_url.path()).decode_utf8_lossy().into_owned());
            let content_type = fetched.header("content-type").to_owned();
            let path = path_for(clean_filename(&found), &content_type);
            // A name that the response gave must not excuse it.
            let expected = filename.clone().or_else(|| call.mime_type.as_deref().map(name_for)).unwrap_or_default();
            let (path, bytes) = save_response(files, &asked, &mut fetched, (&path, &expected), true).await?;
            let (download_id, status, url) = (files.next_download_id(), Some(fetched.status), Some(fetched.url));
            return Ok(Downloaded { download_id, filename, path, bytes, status, content_type, url });
        }
        (None, None) => return Err(Fault::bad_input("sys.download needs `url` or `base64`")),
    };
    let mut draft = files.draft(&path_for(None, &content_type))?;
    draft.write(&content).await?;
    let (path, bytes) = draft.keep(true).await?;
    let download_id = files.next_download_id();
    Ok(Downloaded { download_id, filename, path, bytes, status: None, content_type, url: None })
}

/// Streams a response into the file `path`, and gives its guest path and size.
pub async fn save_response(
    files: &Files,
    asked: &Url,
    fetched: &mut Fetched,
    (path, expected_name): (&str, &str),
    unique: bool,
) -> Result<(String, u64), Fault> {
    fetched.require_success()?;
    let (mut draft, mut start) = (files.draft(path)?, Vec::new());
    while let Some(chunk) = fetched.body.chunk().await? {
        start.extend_from_slice(&chunk[..chunk.len().min(challenge::SEARCHED_BYTES - start.len())]);
        draft.write(&chunk).await?;
    }
    refuse_page(asked, fetched, expected_name, &start)?;
    draft.keep(unique).await
}
