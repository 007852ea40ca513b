//! Just enough GraphQL to answer a query with the fields that it asks for.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.\.\.|\$?\w+|[^\s,]").unwrap());

/// Gives an object's field, by name, alias and arguments. A list is paged here.
pub type Resolver<'a> = dyn FnMut(&Value, &str, &str, &Value) -> Value + 'a;

enum Selection {
    Field {
        alias: String,
        name: String,
        arguments: Value,
        fields: Vec<Selection>,
    },
    Spread(String),
    On(String, Vec<Selection>),
}

pub struct Query {
    operation: Vec<Selection>,
    fragments: HashMap<String, Selection>,
}

struct Parser<'a> {
    /// The next one is last.
    tokens: Vec<&'a str>,
    variables: &'a Value,
}

impl Query {
    pub fn parse(text: &str, variables: &Value) -> Self {
        let tokens: Vec<_> = TOKEN.find_iter(text).map(|found| found.as_str()).collect();
        for variable in tokens.iter().filter(|token| token.starts_with('$')) {
            let is_used = tokens.iter().filter(|token| *token == variable).count() > 1;
            assert!(
                is_used && text.contains(&format!("{variable}:")),
                "{variable} must be declared and used"
            );
        }
        let mut parser = Parser {
            tokens: tokens.into_iter().rev().collect(),
            variables,
        };
        while parser.tokens.last() != Some(&"{") {
            parser.take();
        }
        let operation = parser.selections();
        let mut fragments = HashMap::new();
        while parser.skip("fragment") {
            let name = parser.take();
            let _on = parser.take();
            let kind = parser.take();
            assert!(
                text.contains(&format!("...{name}")),
                "the fragment {name} must be used"
            );
            fragments.insert(name.into(), Selection::On(kind.into(), parser.selections()));
        }
        Self {
            operation,
            fragments,
        }
    }

    pub fn run(&self, resolve: &mut Resolver) -> Value {
        self.select(json!({"__typename": "Root"}), &self.operation, resolve)
    }

    fn select(&self, value: Value, selections: &[Selection], resolve: &mut Resolver) -> Value {
        match value {
            Value::Array(items) => items
                .into_iter()
                .map(|item| self.select(item, selections, resolve))
                .collect(),
            Value::Object(_) => {
                let mut answer = Map::new();
                for selection in selections {
                    self.add(&value, selection, &mut answer, resolve);
                }
                answer.into()
            }
            scalar => scalar,
        }
    }

    fn add(
        &self,
        object: &Value,
        selection: &Selection,
        answer: &mut Map<String, Value>,
        resolve: &mut Resolver,
    ) {
        match selection {
            Selection::Spread(name) => self.add(object, &self.fragments[name], answer, resolve),
            Selection::On(kind, fields) if object["__typename"] == **kind => {
                for field in fields {
                    self.add(object, field, answer, resolve);
                }
            }
            Selection::On(..) => {}
            Selection::Field {
                alias,
                name,
                arguments,
                fields,
            } => {
                let value = match object
                    .get(name)
                    .cloned()
                    .unwrap_or_else(|| resolve(object, name, alias, arguments))
                {
                    Value::Array(nodes) if name != "nodes" => page(&nodes, arguments),
                    value => value,
                };
                answer.insert(alias.clone(), self.select(value, fields, resolve));
            }
        }
    }
}

/// The page of `nodes` that `arguments` ask for. A cursor is the number of nodes before it.
fn page(nodes: &[Value], arguments: &Value) -> Value {
    let size = arguments["first"]
        .as_u64()
        .or(arguments["last"].as_u64())
        .filter(|size| *size <= 100);
    let size = size.expect("a connection needs `first` or `last`, of 100 at most") as usize;
    let start = match arguments["after"].as_str() {
        Some(cursor) => cursor.parse().unwrap(),
        None if arguments["last"].is_u64() => nodes.len().saturating_sub(size),
        None => 0,
    };
    let end = nodes.len().min(start + size);
    json!({"nodes": nodes[start..end], "pageInfo": {"hasNextPage": end < nodes.len(), "endCursor": end.to_string()}})
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> &'a str {
        self.tokens.pop().expect("the query ends too soon")
    }

    fn skip(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn until<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while !self.skip(end) {
            items.push(item(self));
        }
        items
    }

    fn selections(&mut self) -> Vec<Selection> {
        if self.skip("{") {
            self.until("}", Self::selection)
        } else {
            Vec::new()
        }
    }

    fn selection(&mut self) -> Selection {
        match self.take() {
            "..." if self.skip("on") => Selection::On(self.take().into(), self.selections()),
            "..." => Selection::Spread(self.take().into()),
            alias => {
                let name = if self.skip(":") { self.take() } else { alias };
                let arguments = if self.skip("(") {
                    self.entries(")")
                } else {
                    Value::Null
                };
                Selection::Field {
                    alias: alias.into(),
                    name: name.into(),
                    arguments,
                    fields: self.selections(),
                }
            }
        }
    }

    fn entries(&mut self, end: &str) -> Value {
        self.until(end, Self::entry).into_iter().collect()
    }

    fn entry(&mut self) -> (&'a str, Value) {
        let name = self.take();
        let _colon = self.take();
        (name, self.value())
    }

    fn value(&mut self) -> Value {
        match self.take() {
            "{" => self.entries("}"),
            "[" => self.until("]", Self::value).into(),
            word => match word.strip_prefix('$') {
                Some(name) => self.variables[name].clone(),
                None => serde_json::from_str(word).unwrap_or_else(|_| word.into()),
            },
        }
    }
}
