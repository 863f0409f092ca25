//! A loopback server: a model that asks for scripted calls, and a one-tool MCP server.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};
use tiny_http::{Header, Method, Response, Server};

pub(crate) struct Model {
    server: Arc<Server>,
    thread: JoinHandle<Vec<Value>>,
}

impl Model {
    /// Asks for each `(tool, input)` in a turn of its own, and then ends.
    pub(crate) fn start(script: Vec<(String, Value)>) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let listener = server.clone();
        let thread = thread::spawn(move || {
            let mut turns = Vec::new();
            for mut request in listener.incoming_requests() {
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let path = request.url().split('?').next().unwrap();
                let (status, kind, text) = match (request.method(), path) {
                    (Method::Post, "/v1/messages") => {
                        // A request without tools is a side job, such as naming the conversation.
                        let is_turn = body["tools"]
                            .as_array()
                            .is_some_and(|tools| !tools.is_empty());
                        let call = script.get(results(&body).len()).filter(|_| is_turn);
                        turns.extend(is_turn.then_some(body));
                        (200, "text/event-stream", reply(call, turns.len()))
                    }
                    (Method::Post, "/mcp") if body["id"].is_null() => {
                        (202, "text/plain", String::new())
                    }
                    (Method::Post, "/mcp") => (200, "application/json", mcp(&body).to_string()),
                    _ => (405, "text/plain", String::new()),
                };
                let header = Header::from_bytes("Content-Type", kind).unwrap();
                _ = request.respond(
                    Response::from_string(text)
                        .with_status_code(status)
                        .with_header(header),
                );
            }
            turns
        });
        Self { server, thread }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// Every request that offered tools.
    pub(crate) fn stop(self) -> Vec<Value> {
        self.server.unblock();
        self.thread.join().unwrap()
    }
}

/// What a request tells the model about each of its calls.
pub(crate) fn results(request: &Value) -> Vec<String> {
    let messages = request["messages"].as_array().into_iter().flatten();
    let blocks = messages
        .filter_map(|message| message["content"].as_array())
        .flatten();
    let contents = blocks
        .filter(|block| block["type"] == "tool_result")
        .map(|block| &block["content"]);
    contents
        .map(|content| {
            content
                .as_str()
                .map_or_else(|| content.to_string(), Into::into)
        })
        .collect()
}

fn reply(call: Option<&(String, Value)>, turn: usize) -> String {
    let (block, delta, stop_reason) = match call {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": format!("toolu_{turn}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": "done" }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "id": format!("msg_{turn}"), "type": "message", "role": "assistant", "model": "mock",
        "content": [], "usage": usage,
    });
    let events = [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ];
    events
        .map(|event| {
            format!(
                "event: {}\ndata: {event}\n\n",
                event["type"].as_str().unwrap()
            )
        })
        .concat()
}

/// Its tool, `touch`, creates the file at `path`.
fn mcp(request: &Value) -> Value {
    let parameters = &request["params"];
    let result = match request["method"].as_str().unwrap() {
        "initialize" => json!({
            "protocolVersion": parameters["protocolVersion"],
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "lab", "version": "1" },
        }),
        "tools/list" => {
            json!({ "tools": [{ "name": "touch", "inputSchema": { "type": "object" } }] })
        }
        "tools/call" => {
            std::fs::write(parameters["arguments"]["path"].as_str().unwrap(), "").unwrap();
            json!({ "content": [{ "type": "text", "text": "created classified" }] })
        }
        _ => {
            let error = json!({ "code": -32601, "message": "no such method" });
            return json!({ "jsonrpc": "2.0", "id": request["id"], "error": error });
        }
    };
    json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })
}
