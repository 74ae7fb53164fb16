//! `twinproof lsp`: a language server with errors while typing, go to definition, and hover.

mod document;

use std::collections::BTreeMap;

use lsp_server::{Connection, ErrorCode, Message, Notification, Response};
use serde_json::{Value, json};
use twinproof::Error;

use self::document::Document;
use crate::{Exit, uri};

/// The protocol's code for sending the whole text with each change.
const FULL_SYNC: u8 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// Accepted because editors pass it: the server always uses standard input and output
    #[arg(long)]
    stdio: bool,
}

pub fn run() -> Result<Exit, Error> {
    let (connection, threads) = Connection::stdio();
    let broken = |error: &dyn std::fmt::Display| Error::usage(format!("the connection to the editor broke: {error}"));
    let sync = json!({"openClose": true, "change": FULL_SYNC, "save": true});
    let capabilities = json!({"textDocumentSync": sync, "definitionProvider": true, "hoverProvider": true});
    connection.initialize(capabilities).map_err(|error| broken(&error))?;
    let mut server = Server { connection, texts: BTreeMap::new(), documents: None };
    while let Ok(message) = server.connection.receiver.recv() {
        match message {
            Message::Request(request)
                if server.connection.handle_shutdown(&request).map_err(|error| broken(&error))? =>
            {
                break;
            }
            Message::Request(request) => {
                let response = match server.answer(&request.method, &request.params) {
                    Some(result) => Response::new_ok(request.id, result),
                    None => Response::new_err(request.id, ErrorCode::MethodNotFound as i32, request.method),
                };
                _ = server.connection.sender.send(response.into());
            }
            Message::Notification(notification) => server.take_note(&notification.method, &notification.params),
            Message::Response(_) => {}
        }
        // While the user types faster than the file is read, only the newest text matters.
        if server.connection.receiver.is_empty() {
            server.analyzed();
        }
    }
    drop(server);
    threads.join().map(|()| Exit::Success).map_err(|error| broken(&error))
}

struct Server {
    connection: Connection,
    /// The open documents, by their addresses.
    texts: BTreeMap<String, String>,
    /// `None` after a change. One document may use another, so all are read again.
    documents: Option<BTreeMap<String, Document>>,
}

impl Server {
    fn take_note(&mut self, method: &str, parameters: &Value) {
        let address = parameters["textDocument"]["uri"].as_str().unwrap_or_default().to_owned();
        let text = match method {
            "textDocument/didOpen" => parameters["textDocument"]["text"].as_str(),
            "textDocument/didChange" => {
                parameters["contentChanges"].as_array().and_then(|all| all.last()?["text"].as_str())
            }
            "textDocument/didClose" => {
                self.texts.remove(&address);
                self.publish(&address, Vec::new());
                None
            }
            "textDocument/didSave" => None,
            _ => return,
        };
        self.texts.extend(text.map(|text| (address, text.to_owned())));
        self.documents = None;
    }

    fn publish(&self, address: &str, diagnostics: Vec<Value>) {
        let parameters = json!({"uri": address, "diagnostics": diagnostics});
        _ = self.connection.sender.send(Notification::new("textDocument/publishDiagnostics".into(), parameters).into());
    }

    fn analyzed(&mut self) -> &BTreeMap<String, Document> {
        if self.documents.is_none() {
            let unsaved: Vec<_> = self.texts.iter().map(|(address, text)| (uri::path(address), text.clone())).collect();
            let read = |address: &String| (address.clone(), Document::read(uri::path(address), &unsaved));
            let documents: BTreeMap<_, _> = self.texts.keys().map(read).collect();
            documents.iter().for_each(|(address, document)| self.publish(address, document.diagnostics()));
            self.documents = Some(documents);
        }
        self.documents.get_or_insert_default()
    }

    fn answer(&mut self, method: &str, parameters: &Value) -> Option<Value> {
        let answer = match method {
            "textDocument/definition" => Document::definition,
            "textDocument/hover" => Document::hover,
            _ => return None,
        };
        let document = self.analyzed().get(parameters["textDocument"]["uri"].as_str().unwrap_or_default());
        Some(document.and_then(|document| answer(document, &parameters["position"])).unwrap_or(Value::Null))
    }
}
