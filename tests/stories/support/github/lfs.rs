//! Git LFS: the batch call, and the transfers that it points to.

use serde_json::{Value, json};

use super::{Call, REPOSITORY, State};
use crate::support::server::{Reply, Request, header};

pub fn answer(state: &mut State, call: Call, id: &str, request: &Request) -> Reply {
    match call {
        Call::UploadLarge => {
            state.large_files.insert(id.into(), request.body().to_vec());
            Reply::new(200, &[], "")
        }
        Call::DownloadLarge => Reply::new(200, &[], state.large_files[id].clone()),
        _ => answer_batch(state, request),
    }
}

fn answer_batch(state: &State, request: &Request) -> Reply {
    let batch: Value = serde_json::from_slice(request.body()).unwrap();
    let operation = batch["operation"].as_str().unwrap();
    let host = header(request, "host");
    let mut objects = batch["objects"].as_array().unwrap().clone();
    for object in &mut objects {
        let id = object["oid"].as_str().unwrap();
        let link = format!("http://{host}/{REPOSITORY}.git/info/lfs/objects/{id}");
        match (operation, state.large_files.contains_key(id)) {
            ("upload", true) => {}
            ("download", false) => {
                object["error"] = json!({"code": 404, "message": "Object does not exist"});
            }
            _ => object["actions"] = json!({operation: {"href": link}}),
        }
    }
    let kind = [("content-type", "application/vnd.git-lfs+json")];
    Reply::new(200, &kind, json!({"objects": objects}).to_string())
}
