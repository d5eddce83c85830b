//! The calls that move bytes between a job's files and its pages.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tabwarden_browser::{EvalTarget, PageCommand};
use tabwarden_protocol::{Code, Evidence, Fault, TestStep, json::to_json, syscall::*};
use tracing::info;

use super::{
    contexts::Contexts,
    execution::Execution,
    files::{Files, check_save_to, clean_filename, decode_base64},
    leases::Leases,
};
use crate::{
    call::CallContext,
    session::{OpenedContext, context_of},
};

pub struct Transfers<'a> {
    pub execution: &'a Execution,
    pub contexts: &'a Contexts,
    pub leases: &'a Leases,
    pub files: &'a Files,
}

impl Transfers<'_> {
    pub async fn take_download(&self, call: PageDownload) -> Result<Value, Fault> {
        let context = self
            .contexts
            .ask(context_of(call.tab_id), OpenedContext)
            .await?
            .ok_or_else(|| Fault::bad_input("there is no such download"))?;
        let file = context.downloaded(self.execution.holder.id, call.download_id.clone()).await?;
        let path = call.save_to.unwrap_or_else(|| format!("/scratch/downloads/{}", call.download_id));
        let (path, bytes) = self.files.copy_in(&file, &path).await?;
        Ok(json!({ "path": path, "bytes": bytes }))
    }

    pub async fn screenshot(&self, call: Screenshot, cx: &CallContext) -> Result<Value, Fault> {
        let (save_to, format) = (call.save_to.clone(), call.format.unwrap_or(ImageFormat::Png));
        save_to.as_deref().map(check_save_to).transpose()?;
        let tab_id = self.leases.find(call.tab_id).await?.page.id();
        let base64: String = self.leases.run(call.tab_id, PageCommand::Screenshot(call), cx).await?.decode()?;
        let mut result =
            json!({ "tabId": tab_id, "format": format, "contentType": format!("image/{}", format.as_str()) });
        if let Some(path) = save_to {
            let (path, bytes) = self.files.write(&path, decode_base64(&base64)?.into(), false).await?;
            (result["path"], result["bytes"]) = (path.into(), bytes.into());
        } else {
            let bytes = base64.trim_end_matches('=').len() * 3 / 4;
            if bytes > self.execution.limits().result_bytes().as_usize() {
                return Err(Fault::too_large(
                    "the picture (which `saveTo` would write to a file)",
                    self.execution.limits().result_bytes(),
                ));
            }
            (result["base64"], result["bytes"]) = (base64.into(), bytes.into());
        }
        Ok(result)
    }

    pub async fn snapshot(&self, call: TestSnapshot, cx: &CallContext) -> Result<(), Fault> {
        if self.execution.limits().trace_bytes == 0 {
            return Ok(());
        }
        let TestSnapshot { test, title, site, error, tab_id, .. } = call;
        let page: Option<Evidence> = self.leases.run(tab_id, PageCommand::Snapshot, cx).await?.decode()?;
        let step =
            TestStep { test, title, site, error, page: Evidence { requests: Vec::new(), ..page.unwrap_or_default() } };
        info!(name: "step", parent: &cx.span, json = to_json(&step).get());
        Ok(())
    }

    pub async fn upload(&self, call: Upload, cx: &CallContext) -> Result<Value, Fault> {
        let bytes = self.files.read(&call.path, self.execution.limits().fetch_bytes()).await?;
        let filename = clean_filename(call.filename.as_deref().unwrap_or(&call.path));
        let filename = filename.ok_or_else(|| Fault::new(Code::BAD_INPUT, "`filename` is empty"))?;
        let mime_type = call
            .mime_type
            .clone()
            .unwrap_or_else(|| mime_guess::from_path(&filename).first_or_octet_stream().to_string());
        let method = call.method.unwrap_or(UploadMethod::Auto);
        let file = json!({ "selector": call.selector, "method": method, "filename": filename, "mimeType": mime_type, "base64": BASE64_STANDARD.encode(&bytes) });
        let tab_id = self.leases.find(call.tab_id).await?.page.id();
        let eval_target = EvalTarget::of(call.frame_id, call.document_id, call.expected_url);
        let output = self.leases.run(call.tab_id, PageCommand::Upload(file, eval_target), cx).await?;
        let (done, document_id): (Value, _) = (output.decode()?, output.document_id);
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
