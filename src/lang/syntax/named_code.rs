//! Splits a file into its functions, classes and titled tests, so that two versions can be compared part by part.

use std::ops::Range;

use super::item::{Item, Role};
use super::parse::ParsedFile;

pub struct NamedCode {
    /// It is empty for what is outside all others.
    pub name: String,
    /// Whether the name is a test's title.
    pub is_titled: bool,
    /// Its code, without comments and without the parts inside it that have names of their own.
    pub code: String,
}

/// All the parts of `file`, each after those inside it.
pub fn named_code(file: &ParsedFile) -> Vec<NamedCode> {
    let mut parts = Vec::new();
    let code = own_code(file, 0..file.code.len(), &file.items, &mut parts);
    parts.push(NamedCode {
        name: String::new(),
        is_titled: false,
        code,
    });
    parts
}

/// The code in `bytes` that belongs to none of the named `items`, which are added to `parts`.
fn own_code(
    file: &ParsedFile,
    bytes: Range<usize>,
    items: &[Item],
    parts: &mut Vec<NamedCode>,
) -> String {
    let mut own = String::new();
    let mut done = bytes.start;
    for item in items {
        own += file.code.get(done..item.bytes.start).unwrap_or_default();
        done = item.bytes.end;
        let code = own_code(file, item.bytes.clone(), &item.members, parts);
        let name = match &item.role {
            Role::TitledTest(title) => Some(title),
            role => role.declared_names().first().map(|name| &name.text),
        };
        match name {
            Some(name) => parts.push(NamedCode {
                name: name.clone(),
                is_titled: matches!(item.role, Role::TitledTest(_)),
                code,
            }),
            None => own += &code,
        }
    }
    own + file.code.get(done..bytes.end).unwrap_or_default()
}
