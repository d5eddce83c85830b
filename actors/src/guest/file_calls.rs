//! The `fs.*` calls. Under `tabwarden test`, its host answers those for `/project`.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tabwarden_protocol::{Code, Fault, PROJECT_MOUNT, TestHost, syscall::*};
use tokio::task::spawn_blocking;

use super::{
    execution::Execution,
    files::{Files, decode_base64, in_project},
};
use crate::call::internal;

pub struct FileCalls<'a> {
    pub execution: &'a Execution,
    pub files: &'a Files,
}

impl FileCalls<'_> {
    /// `None` if the path is not the host's.
    async fn on_host<T: Send + 'static>(
        &self,
        path: &str,
        work: impl FnOnce(&dyn TestHost, &str) -> Result<T, Fault> + Send + 'static,
    ) -> Result<Option<T>, Fault> {
        let Some((host, path)) = self.execution.attempt.plan.test_host.clone().zip(in_project(path)?) else {
            return Ok(None);
        };
        let done = spawn_blocking(move || work(&*host, &path)).await;
        done.map_err(|_| internal(Code::SYS_FAILED, "project's files"))?.map(Some)
    }

    pub async fn read(&self, call: FsRead) -> Result<String, Fault> {
        let limit = self.execution.limits().result_bytes();
        let bytes = match self.on_host(&call.path, move |host, path| host.read(path, limit)).await? {
            Some(bytes) => bytes,
            None => self.files.read(&call.path, limit).await?,
        };
        Ok(if call.binary == Some(true) {
            BASE64_STANDARD.encode(bytes)
        } else {
            String::from_utf8_lossy(&bytes).into_owned()
        })
    }

    /// The job's own copy comes first, as that is what its limits count.
    pub async fn write(&self, call: FsWrite) -> Result<Value, Fault> {
        let bytes: Arc<[u8]> = match call.base64 {
            Some(base64) => decode_base64(&base64)?.into(),
            None => call.text.unwrap_or_default().into_bytes().into(),
        };
        let append = call.append == Some(true);
        let (path, size) = self.files.write(&call.path, bytes.clone(), append).await?;
        self.on_host(&call.path, move |host, path| host.write(path, &bytes, append)).await?;
        Ok(json!({ "ok": true, "path": path, "bytes": size }))
    }

    pub async fn list(&self, call: FsList) -> Result<Vec<String>, Fault> {
        let list = |host: &dyn TestHost, path: &str| {
            let folder = format!("{PROJECT_MOUNT}/{path}");
            Ok(host.list(path)?.iter().map(|name| format!("{}/{name}", folder.trim_end_matches('/'))).collect())
        };
        let is_shallow = call.shallow == Some(true);
        match if is_shallow { self.on_host(&call.path, list).await? } else { None } {
            Some(paths) => Ok(paths),
            None => self.files.list(&call.path, is_shallow).await,
        }
    }

    pub async fn stat(&self, call: FsStat) -> Result<Value, Fault> {
        let size = match self.on_host(&call.path, |host, path| host.size(path)).await? {
            Some(size) => size,
            None => self.files.size(&call.path).await?,
        };
        Ok(json!({ "size": size.unwrap_or(0), "isFile": size.is_some(), "isDirectory": size.is_none() }))
    }

    pub async fn make_folder(&self, call: FsMkdir) -> Result<(), Fault> {
        self.files.make_folder(&call.path).await?;
        self.on_host(&call.path, |host, path| host.make_folder(path)).await.map(drop)
    }

    pub async fn remove(&self, call: FsRemove) -> Result<(), Fault> {
        let on_host = self.on_host(&call.path, |host, path| host.remove(path)).await?;
        self.files.remove(&call.path).await.or_else(|fault| on_host.ok_or(fault))
    }
}
