//! Every request and notification. Each is sent once for each place, and counts only with a right answer.

use std::ops::Range;
use std::thread::sleep;
use std::time::Instant;

use regex_lite::Regex;
use serde_json::{Value, json};

use crate::figures::PATIENCE;
use crate::race::{Site, sites};
use crate::runner::{self, PAUSE, Runner, mentions, settle};
use crate::support::client::{Client, position};

const METHOD_NOT_FOUND: i64 = -32601;

/// A server with one file open.
struct Trial<'a, 'c> {
    runner: &'a mut Runner<'c>,
    client: Client,
    file: &'static str,
    /// The rows that timed out, and are not tried again.
    abandoned: Vec<&'static str>,
}

pub fn run(runner: &mut Runner) {
    for (file, sites) in sites(runner.corpus) {
        let mut client = runner.start(&[]);
        runner::open(&mut client, file);
        settle(&mut client);
        let mut trial = Trial { runner, client, file, abandoned: Vec::new() };
        for site in sites {
            trial.at_names(site);
            trial.at_call(site);
            trial.on_line(site);
        }
        trial.at_classes();
        sites.iter().take(3).for_each(|site| trial.edit(site));
        trial.notifications(&sites[0]);
    }
}

fn is_filled(list: &Value) -> bool {
    list.as_array().is_some_and(|list| !list.is_empty())
}

fn naming(name: &str) -> impl Fn(&Value) -> bool {
    move |answer| answer.to_string().contains(name)
}

/// For a question to which "nothing" may be the right answer: every item has a place.
fn are_places(answer: &Value) -> bool {
    let is_place = |item: &Value| item["uri"].is_string() && item["range"].is_object();
    answer.is_null() || answer.as_array().is_some_and(|items| items.iter().all(is_place))
}

impl Trial<'_, '_> {
    fn text(&self) -> &str {
        self.client.text(self.file)
    }

    fn word_at(&self, start: usize) -> String {
        self.text()[start..].chars().take_while(|&it| it.is_alphanumeric() || it == '_').collect()
    }

    /// A site's statement, without its indentation.
    fn statement(&self, site: &Site) -> Range<usize> {
        let line = self.text()[site.line_start..].lines().next().unwrap();
        site.line_start + line.len() - line.trim_start().len()..site.line_start + line.len()
    }

    /// The name of the first function that is called with arguments at or after a site.
    fn callee(&mut self, site: &Site) -> Range<usize> {
        let call = Regex::new(r"(?m)^[ \t]+[^/*#\n(]*?\b(\w*[a-z]\w{3,})\([^)\n].*;$").unwrap();
        let text = self.text().to_owned();
        let calls = call.captures_iter(&text[site.line_start..]).map(|call| call.get(1).unwrap());
        let mut names = calls.map(|name| site.line_start + name.start()..site.line_start + name.end());
        let is_function = |name: &Range<usize>| {
            let found = self.client.at_offset("symbolInfo", self.file, name.start);
            found[0]["name"] == text[name.clone()]
                && found[0]["usr"].as_str().is_some_and(|usr| usr.contains("@F"))
        };
        names.find(is_function).unwrap()
    }

    /// The fields of all requests about a place, of which each reads its own.
    fn params(&self, range: Range<usize>) -> Value {
        let (uri, start) = (self.client.uri(self.file), position(self.text(), range.start));
        let range = json!({"start": start, "end": position(self.text(), range.end)});
        json!({
            "textDocument": {"uri": uri},
            "uri": uri,
            "position": start,
            "positions": [start],
            "range": range,
            "context": {"includeDeclaration": true, "diagnostics": [], "triggerKind": 1, "isRetrigger": false},
            "options": {"tabSize": 2, "insertSpaces": true},
            "ch": "\n",
            "newName": "renamed_by_the_benchmark",
            "direction": 2,
            "resolve": 1,
        })
    }

    /// Times a request from `began`. Gives null unless the answer is right.
    fn time_from(
        &mut self,
        began: Instant,
        row: &'static str,
        method: &str,
        params: Value,
        is_right: impl Fn(&Value) -> bool,
    ) -> Value {
        if self.abandoned.contains(&row) {
            return Value::Null;
        }
        let is_whole_name =
            method.contains('/') && !method.starts_with("semanticTokens") || method == "shutdown";
        let id = self
            .client
            .start(&format!("{}{method}", if is_whole_name { "" } else { "textDocument/" }), params);
        let Some(mut response) = self.client.response_within(id, PATIENCE) else {
            self.abandon(row);
            return Value::Null;
        };
        let took = began.elapsed().as_secs_f64() * 1000.0;
        if response["error"].is_null() && is_right(&response["result"]) {
            self.runner.figures.add(row, self.file, took);
            return response["result"].take();
        }
        if response["error"]["code"] != METHOD_NOT_FOUND {
            eprintln!(
                "{}: {row} does not count: {:.120}",
                self.client.info["serverInfo"]["name"],
                response.to_string()
            );
        }
        Value::Null
    }

    /// The server is still at work on the request, so another takes its place.
    fn abandon(&mut self, row: &'static str) {
        self.runner.figures.timed_out(row, self.file);
        self.abandoned.push(row);
        let text = self.text().to_owned();
        self.client = self.runner.restart(&[]);
        self.client.open_with(self.file, &text);
        settle(&mut self.client);
    }

    /// The row is named after the method.
    fn time(&mut self, method: &'static str, params: Value, is_right: impl Fn(&Value) -> bool) -> Value {
        self.time_from(Instant::now(), method, method, params, is_right)
    }

    fn at(&mut self, method: &'static str, at: usize, is_right: impl Fn(&Value) -> bool) -> Value {
        self.time(method, self.params(at..at), is_right)
    }

    fn command(&mut self, row: &'static str, command: &str, argument: &Value) {
        let params = json!({"command": command, "arguments": [argument]});
        self.time_from(Instant::now(), row, "workspace/executeCommand", params, naming("applied"));
    }

    fn at_names(&mut self, site: &Site) {
        let (object, member) = (self.statement(site).start, site.member_at);
        let name = self.word_at(member);
        self.at("hover", member, naming(&name));
        self.at("symbolInfo", member, naming(&name));
        for method in ["definition", "declaration", "documentHighlight", "references"] {
            self.at(method, member, is_filled);
        }
        self.at("typeDefinition", object, is_filled);
        self.at("implementation", member, are_places);
        self.time("workspace/symbol", json!({"query": name}), Value::is_array);
        self.at("prepareRename", object, Value::is_object);
        let edit = self.at("rename", object, naming("renamed_by"));
        if edit.is_object() {
            self.command("command: applyFix", "clangd.applyFix", &edit);
            self.command("command: applyRename", "clangd.applyRename", &self.params(object..object));
        }
    }

    fn at_call(&mut self, site: &Site) {
        let callee = self.callee(site);
        let name = self.word_at(callee.start);
        self.at("signatureHelp", callee.end + 1, naming(&name));
        if let Some(item) = self.at("prepareCallHierarchy", callee.start, naming(&name)).get(0) {
            self.time("callHierarchy/incomingCalls", json!({"item": item}), is_filled);
            self.time("callHierarchy/outgoingCalls", json!({"item": item}), Value::is_array);
        }
    }

    fn at_classes(&mut self) {
        let class = Regex::new(r"(?m)^(?:class|struct) (\w+)(?: :[^;{]*)?\s*\{").unwrap();
        let names = class.captures_iter(self.text()).map(|class| class.get(1).unwrap().start());
        for at in names.take(4).collect::<Vec<_>>() {
            let name = self.word_at(at);
            if let Some(item) = self.at("prepareTypeHierarchy", at, naming(&name)).get(0) {
                self.time("typeHierarchy/supertypes", json!({"item": item}), are_places);
                self.time("typeHierarchy/subtypes", json!({"item": item}), are_places);
            }
            let item = self.at("typeHierarchy", at, naming(&name));
            if item.is_object() {
                self.time(
                    "typeHierarchy/resolve",
                    json!({"item": item, "direction": 0, "resolve": 1}),
                    naming(&name),
                );
            }
        }
    }

    fn on_line(&mut self, site: &Site) {
        let statement = self.statement(site);
        self.at("selectionRange", site.member_at, is_filled);
        self.time("ast", self.params(statement.start..statement.end - 1), naming("kind"));
        self.at("codeAction", site.member_at, Value::is_array);
        let params = self.params(statement.clone());
        let actions =
            self.time_from(Instant::now(), "codeAction, selection", "codeAction", params, Value::is_array);
        let commands = actions.as_array().into_iter().flatten().map(|action| &action["command"]);
        if let Some(command) = { commands }.find(|command| command["command"] == "clangd.applyTweak") {
            sleep(PAUSE);
            self.command("command: applyTweak", "clangd.applyTweak", &command["arguments"][0]);
        }
        let around = self.params(statement.start..self.text().ceil_char_boundary(statement.end + 2000));
        self.time("semanticTokens/range", around.clone(), |tokens| is_filled(&tokens["data"]));
        self.time_from(Instant::now(), "inlayHint, one screen", "inlayHint", around, Value::is_array);
        let own = self.client.uri(self.file);
        let is_other_file =
            |uri: &Value| uri.as_str().is_some_and(|uri| uri.starts_with("file:") && uri != own);
        self.at("switchSourceHeader", 0, |uri| uri.is_null() || is_other_file(uri));
        self.time("$/memoryUsage", Value::Null, Value::is_object);
    }

    /// Types `keys` at `at`, and times a request at their end from the first key.
    fn typed(
        &mut self,
        row: &'static str,
        method: &str,
        at: usize,
        keys: &str,
        is_right: impl Fn(&Value) -> bool,
    ) {
        let began = Instant::now();
        self.client.edit(self.file, at..at, keys);
        self.time_from(began, row, method, self.params(at + keys.len()..at + keys.len()), is_right);
        sleep(PAUSE);
    }

    fn restore(&mut self, at: usize, length: usize) {
        let end = at + self.text().len() - length;
        self.client.edit(self.file, at..end, "");
    }

    /// Writes before a site, and asks what an editor asks during that and after it.
    fn edit(&mut self, site: &Site) {
        let (statement, callee, length) = (self.statement(site), self.callee(site), self.text().len());
        let (at, object) = (statement.start, self.word_at(statement.start));
        let access = self.text()[at..site.member_at].to_owned();
        let has_items = |list: &Value| is_filled(&list["items"]);
        self.typed("completion: name, no pause", "completion", at, &object[..2], naming(&object[..2]));
        self.restore(at, length);
        self.typed("completion: member", "completion", at, &access, has_items);
        self.restore(at, length);

        let line = self.text()[..callee.start].rfind('\n').unwrap() + 1;
        let (head, name) = (self.text()[line..callee.end].to_owned(), self.word_at(callee.start));
        self.client.edit(self.file, line..line, &format!("{head}\n"));
        sleep(PAUSE);
        self.typed("signatureHelp: on `(`", "signatureHelp", callee.end, "(", naming(&name));
        self.typed("signatureHelp: next key", "signatureHelp", callee.end + 1, "x", naming(&name));
        self.restore(line, length);

        self.typed("onTypeFormatting", "onTypeFormatting", statement.end, "\n", is_filled);
        self.restore(statement.end, length);
        // The statement is indented too far, so that each formatter has work to do.
        self.client.edit(self.file, at..at, "   ");
        settle(&mut self.client);
        self.on_file(at);
        self.time("rangeFormatting", self.params(at..statement.end), is_filled);
        sleep(PAUSE);
        let mut params = self.params(0..0);
        params["ranges"] = json!([self.params(at..statement.end)["range"], params["range"].take()]);
        params.as_object_mut().unwrap().remove("range");
        self.time("rangesFormatting", params, is_filled);
        sleep(PAUSE);
        self.at("formatting", 0, is_filled);
        self.restore(at, length);
        settle(&mut self.client);
    }

    /// What an editor asks again after each edit. `at` is between statements.
    fn on_file(&mut self, at: usize) {
        for method in ["documentSymbol", "foldingRange", "documentLink", "inlayHint", "clangd/inlayHints"] {
            self.time(method, self.params(0..self.text().len()), is_filled);
        }
        if let Some(lens) = self.at("codeLens", 0, Value::is_array).get(0) {
            self.time("codeLens/resolve", lens.clone(), naming("title"));
        }
        let tokens = self.at("semanticTokens/full", 0, |tokens| is_filled(&tokens["data"]));
        if tokens.is_object() {
            let (mut params, began) = (self.params(0..0), Instant::now());
            params["previousResultId"] = tokens["resultId"].clone();
            self.client.edit(self.file, at..at, "\n");
            let is_delta = |delta: &Value| is_filled(&delta["edits"]);
            self.time_from(began, "edit to token delta", "semanticTokens/full/delta", params, is_delta);
            self.client.edit(self.file, at..at + 1, "");
            settle(&mut self.client);
        }
    }

    /// A notification has no reply, so each is timed to its effect, or to the answer to a hover after it.
    fn notifications(&mut self, site: &Site) {
        let (file, name) = (self.file, self.word_at(site.member_at));
        let (uri, hover) = (self.client.uri(file), self.params(site.member_at..site.member_at));
        let stray = json!({"changes": [{"uri": self.client.uri("notes.txt"), "type": 2}]});
        for (row, method, params) in [
            ("didSave to hover", "textDocument/didSave", json!({"textDocument": {"uri": uri}})),
            ("didChangeWatchedFiles to hover", "workspace/didChangeWatchedFiles", stray),
            ("cancelRequest to hover", "$/cancelRequest", json!({"id": 1})),
        ] {
            for _ in 0..3 {
                let began = Instant::now();
                self.client.notify(method, params.clone());
                self.time_from(began, row, "hover", hover.clone(), naming(&name));
                settle(&mut self.client);
            }
        }

        let end = self.text().len();
        self.client.edit(file, end..end, "#ifdef RECONFIGURED\n#error reconfigured\n#endif\n");
        settle(&mut self.client);
        let (root, figures) = (&self.runner.corpus.root, &mut self.runner.figures);
        let usual = self.runner.corpus.database[0]["command"].as_str().unwrap().split(" -c ").next().unwrap();
        let command: Vec<_> = usual.split(' ').chain(["-DRECONFIGURED", file]).collect();
        let change = json!({root.join(file).to_str().unwrap(): {"workingDirectory": root, "compilationCommand": command}});
        figures.time("didChangeConfiguration to errors", file, || {
            let settings = json!({"settings": {"compilationDatabaseChanges": change}});
            self.client.notify("workspace/didChangeConfiguration", settings);
            self.client.diagnostics_when(file, |found| found.iter().any(|it| mentions(it, "econfigured")))
        });
        settle(&mut self.client);
        self.client.notes.clear();
        figures.time("didClose to no errors", file, || {
            self.client.close(file);
            let is_cleared = |it: &Value| it["uri"] == uri && it["diagnostics"] == json!([]);
            self.client.wait("no errors", |it| {
                it.noted("textDocument/publishDiagnostics").any(is_cleared).then_some(())
            })
        });
        self.time_from(Instant::now(), "shutdown", "shutdown", Value::Null, Value::is_null);
    }
}
