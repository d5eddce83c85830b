//! Gives nodes the ids by which a script's handles name them.

use chromiumoxide_cdp::cdp::{
    browser_protocol::dom::{DescribeNodeParams, GetFrameOwnerParams},
    js_protocol::runtime::{
        CallFunctionOnParams, GetPropertiesParams, RemoteObjectId, SerializationOptions,
        SerializationOptionsSerialization,
    },
};
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tabwarden_protocol::{
    Fault, PageEngine,
    json::{Json, to_json},
    syscall::{FrameId, NodeId},
};

use super::{
    Realms,
    evaluate::{EvalError, Handle},
    frames::JsContext,
};
use crate::in_page;

#[derive(Deserialize)]
struct Answer<T> {
    result: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Object {
    object_id: Option<RemoteObjectId>,
    deep_serialized_value: Option<Valued<Vec<Valued<Node>>>>,
}

#[derive(Deserialize)]
struct Valued<T> {
    value: Option<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    backend_node_id: NodeId,
    frame_id: Option<String>,
}

/// Lightpanda's deep serialization leaves nodes out, so there each one is asked about.
async fn describe_items(array: &Handle) -> Result<Vec<Node>, Fault> {
    #[derive(Deserialize)]
    struct Property {
        name: String,
        value: Option<Object>,
    }
    #[derive(Deserialize)]
    struct Described {
        node: Node,
    }

    let session = &array.js_context.session;
    let own = GetPropertiesParams { own_properties: Some(true), ..GetPropertiesParams::new(array.id.clone()) };
    let Answer::<Vec<Property>> { result } = session.send(own).decode().await?;
    let items = result.into_iter().filter(|property| property.name.parse::<u32>().is_ok());
    try_join_all(items.filter_map(|item| item.value?.object_id).map(async |id| {
        let describe = DescribeNodeParams { object_id: Some(id), depth: Some(0), ..Default::default() };
        Ok(session.send(describe).decode::<Described>().await?.node)
    }))
    .await
}

impl Realms<'_> {
    /// Those that the library call `id` has returned.
    pub(super) async fn found_nodes(self, js_context: &JsContext, id: u64) -> Result<Json, EvalError> {
        let deep = SerializationOptions {
            max_depth: Some(1),
            ..SerializationOptions::new(SerializationOptionsSerialization::Deep)
        };
        let take = CallFunctionOnParams {
            serialization_options: Some(deep),
            ..js_context.declare(in_page::library_nodes(id))
        };
        let Answer::<Object> { result } = js_context.session.send(take).decode().await?;
        let array = result.object_id.map(|id| Handle { js_context: js_context.clone(), id });
        let items = result.deep_serialized_value.and_then(|array| array.value).unwrap_or_default();
        let nodes = match &array {
            Some(array) if self.page.engine() == PageEngine::Lightpanda => describe_items(array).await?,
            _ => items.into_iter().filter_map(|node| node.value).collect(),
        };
        let state = self.page.state();
        let nodes = nodes.into_iter().map(|node| {
            json!({ "nodeId": node.backend_node_id, "frameId": node.frame_id.and_then(|id| state.frames.number_of(&id)) })
        });
        Ok(to_json(&nodes.collect::<Vec<_>>()))
    }

    pub async fn frame_owner(self, number: FrameId) -> Result<Value, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Owner {
            backend_node_id: NodeId,
        }

        let (parent, reply) = {
            let state = self.page.state();
            let frame = state.frames.by_number(number)?;
            let parent = frame.parent.ok_or_else(|| Fault::bad_input("no element holds the main frame"))?;
            (parent, state.frames.by_number(parent)?.session.send(GetFrameOwnerParams::new(frame.id.clone())))
        };
        Ok(json!({ "parentFrameId": parent, "nodeId": reply.decode::<Owner>().await?.backend_node_id }))
    }
}
