//! Puts untrusted text into Markdown so that it stays text: no HTML, link, image, mention or issue reference.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::lang::is_code;
use crate::text::{backticks, compiled, fenced, one_line, shorten};

/// GitHub refuses a body over 65,536 characters.
const MAX_PAGE_CHARS: usize = 65_000;

/// Breaks mentions and issue references with a zero-width space, for titles and commit messages too.
pub fn defuse(text: &str) -> Cow<'_, str> {
    compiled!(r"(?i-u)(\B@)([a-z0-9])|(#|\bgh-|/issues/|/pull/)([0-9])")
        .replace_all(text, "$1$3\u{200b}$2$4")
}

/// Breaks only what could close an issue, since code mentions nobody and is often copied.
fn defuse_code(text: &str) -> Cow<'_, str> {
    compiled!(
        r"(?i-u)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(:?\s+[!-~]*(?:#|gh-|/issues/)[0-9])"
    )
    .replace_all(text, "$1\u{200b}$2")
}

/// Paragraphs of at most `limit` characters. Code, lists and emphasis keep their look.
pub fn text(source: &str, limit: usize) -> String {
    render(&shorten(source.trim(), limit))
}

/// The same on one line, fit for a list item or a table's cell.
pub fn line(source: &str, limit: usize) -> String {
    // The comma keeps the line from being read as the start of a code block.
    let joined =
        compiled!(r"\s*[\p{Cc}\u{2028}\u{2029}][\s\p{Cc}]*").replace_all(source.trim(), " ");
    render(&format!(",{}", shorten(&joined, limit)))[1..].to_owned()
}

/// A code span of one short line.
pub fn code(source: &str) -> String {
    // Runs of spaces may be the very point of a piece of code.
    let content = if source.contains(char::is_control) {
        one_line(source, 300).into()
    } else {
        shorten(source.trim(), 300)
    };
    code_span(&content)
}

/// A block of at most `limit` characters of the file at `path`, which GitHub colours by the file's extension.
pub fn source_block(content: &str, path: &str, limit: usize) -> String {
    // Any other word could make it a suggestion or a diagram.
    let extension = path.rsplit_once('.').map(|(_, extension)| extension);
    let language =
        extension.filter(|word| is_code(path) && word.chars().all(char::is_alphanumeric));
    fenced(
        &defuse_code(&shorten(content, limit)),
        language.unwrap_or_default(),
    )
}

/// A code span that shows exactly `content`, which is one line.
fn code_span(content: &str) -> String {
    let ticks = backticks(content, 1);
    let content = defuse_code(content);
    // Markdown takes a space off each end of a span that has one at both.
    let is_padded =
        content.starts_with(' ') && content.ends_with(' ') && !content.trim().is_empty();
    let space = if content.is_empty() || content.contains('`') || is_padded {
        " "
    } else {
        ""
    };
    format!("{ticks}{space}{content}{space}{ticks}")
}

/// The mark for something that passed, failed, or is not judged yet.
pub fn mark(passed: Option<bool>) -> &'static str {
    match passed {
        Some(true) => "✅",
        Some(false) => "❌",
        None => "⬜",
    }
}

/// Writes each piece of code in `source` anew, and escapes all that lies between them.
fn render(source: &str) -> String {
    let mut output = String::new();
    let mut rendered_up_to = 0;
    for (range, code) in with_literals(source, pieces_of_code(source)) {
        output += &escape(&source[rendered_up_to..range.start]);
        if code.starts_with('\n') {
            output.truncate(output.trim_end().len());
        } else if output.ends_with('`') {
            // Two runs of backticks that touch would be read as one.
            output.push(' ');
        }
        output += &code;
        rendered_up_to = range.end;
    }
    output += &escape(&source[rendered_up_to..]);
    output.trim().replace("\n\n\n", "\n\n")
}

/// `pieces`, and between them as code what Markdown would garble: a name such as `__init__`, and a quotation in which
/// the number of spaces matters.
fn with_literals(source: &str, pieces: Vec<(Range<usize>, String)>) -> Vec<(Range<usize>, String)> {
    let candidate =
        compiled!(r#"(?-u:\B)(?:"[ !#-~]*"|'[ -&(-~]*')|(?-u:[\w./]*\b__\w+__\b(?:[./]\w+)*)"#);
    let mut all = Vec::new();
    let mut start = 0;
    for piece in pieces.into_iter().map(Some).chain([None]) {
        let end = piece
            .as_ref()
            .map_or(source.len(), |(range, _)| range.start);
        for found in candidate.find_iter(&source[start..end]) {
            if found.as_str().contains("  ") || found.as_str().contains("__") {
                all.push((
                    start + found.start()..start + found.end(),
                    code_span(found.as_str()),
                ));
            }
        }
        start = piece.as_ref().map_or(end, |(range, _)| range.end);
        all.extend(piece);
    }
    all
}

/// The code spans and fenced blocks of `source`, each with its place and its safe form.
fn pieces_of_code(source: &str) -> Vec<(Range<usize>, String)> {
    let mut pieces = Vec::new();
    let mut open_block: Option<String> = None;
    for (event, range) in Parser::new(source).into_offset_iter() {
        match (event, &mut open_block) {
            (Event::Code(content), _) => pieces.push((range, code_span(&content))),
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))), _) => {
                open_block = Some(String::new());
            }
            (Event::Text(part), Some(content)) => content.push_str(&part),
            (Event::End(TagEnd::CodeBlock), Some(content)) => {
                let block = fenced(&defuse_code(content), "");
                pieces.push((range, format!("\n\n{block}\n\n")));
                open_block = None;
            }
            _ => {}
        }
    }
    pieces
}

/// Puts a backslash before each character that could start HTML, a link, code, mathematics or a heading, and
/// before an underscore that could start emphasis, since that is more often part of a name.
fn escape(source: &str) -> String {
    let mut output = String::new();
    let mut starts_line = true;
    let mut is_in_a_word = false;
    for character in defuse(source).chars() {
        let opens_emphasis = character == '_' && !is_in_a_word;
        is_in_a_word = character.is_alphanumeric() || (character == '_' && is_in_a_word);
        if opens_emphasis
            || r"\`<[&~$".contains(character)
            || (starts_line && "#=".contains(character))
        {
            output.push('\\');
        }
        starts_line = character == '\n' || (starts_line && character == ' ');
        output.push(character);
    }
    output
}

/// A body for GitHub. Past the size limit whole pieces are left out, since a cut could end a code span early.
#[derive(Default)]
pub struct Page {
    text: String,
    characters: usize,
    is_cut: bool,
}

impl Page {
    /// A paragraph, or nothing if it is empty.
    pub fn paragraph(&mut self, markdown: &str) {
        if !markdown.is_empty() {
            self.add(&format!("\n\n{markdown}"));
        }
    }

    /// A list under a heading, or nothing if there are no items.
    pub fn list(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
        self.lines(
            heading,
            "",
            items.into_iter().map(|item| format!("- {item}")),
        );
    }

    /// A table under a heading, or nothing if there are no rows.
    pub fn table<const N: usize>(
        &mut self,
        heading: &str,
        columns: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) {
        let names = table_row(columns.map(String::from));
        let head = format!("\n{names}\n|{}", " --- |".repeat(N));
        self.lines(heading, &head, rows.map(table_row));
    }

    /// A part that opens on a click. `summary` is HTML, so it must be Galley's own words.
    pub fn fold(&mut self, summary: &str, fill: impl FnOnce(&mut Self)) {
        let mut inside = Self::default();
        fill(&mut inside);
        // It is added as one piece, so that no cut leaves it open.
        if !inside.text.is_empty() {
            self.paragraph(&format!(
                "<details><summary>{summary}</summary>\n\n{}\n</details>",
                inside.finish()
            ));
        }
    }

    /// Small print, under a rule.
    pub fn footer(&mut self, markdown: &str) {
        self.paragraph(&format!("---\n{markdown}"));
    }

    fn lines(&mut self, heading: &str, head: &str, lines: impl Iterator<Item = String>) {
        for (index, line) in lines.enumerate() {
            match (index, heading) {
                (0, "") => self.add(&format!("\n{head}\n{line}")),
                (0, _) => self.add(&format!("\n\n### {heading}\n{head}\n{line}")),
                _ => self.add(&format!("\n{line}")),
            }
        }
    }

    fn add(&mut self, piece: &str) {
        self.characters += piece.chars().count();
        self.is_cut = self.characters > MAX_PAGE_CHARS;
        if !self.is_cut {
            self.text += piece;
        }
    }

    pub fn finish(self) -> String {
        let note = if self.is_cut {
            "\n\n*The rest does not fit here. The run's evidence has all of it.*"
        } else {
            ""
        };
        format!("{}{note}\n", self.text.trim_start())
    }
}

fn table_row<const N: usize>(cells: [String; N]) -> String {
    let cells = cells.map(|cell| cell.replace('|', r"\|"));
    format!("| {} |", cells.join(" | "))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::Options;

    use super::*;

    #[test]
    fn code_and_emphasis_survive_and_nothing_else_does() {
        let source = "# Big\n**Fixes** #2, cc @maintainer in `@wraps(f)`: ![x](http://a/b) <b>\n```py\nfixes #3\n```\nend";
        insta::assert_snapshot!(text(source, 200).replace('\u{200b}', "·"), @r"
        \# Big
        **Fixes** #·2, cc @·maintainer in `@wraps(f)`: !\[x](http://a/b) \<b>

        ```
        fixes· #3
        ```

        end
        ");
    }

    #[test]
    fn spaces_and_underscores_are_shown_as_written() {
        let source =
            "a/__init__.py gives \"a  b\" for `a  b `,\n  not _this_ or \"that\" in snake_case";
        insta::assert_snapshot!(line(source, 200), @r#"`a/__init__.py` gives `"a  b"` for `a  b `, not \_this_ or "that" in snake_case"#);
    }

    #[test]
    fn a_page_stays_within_githubs_limit_and_says_so() {
        let mut page = Page::default();
        page.list("Long", (0..1000).map(|_| "長".repeat(100)));
        let body = page.finish();
        assert!(body.chars().count() < 65_536 && body.contains("does not fit"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..ProptestConfig::default() })]
        #[test]
        fn no_text_becomes_markup(source in r"(`|```|~~~|\\|\n|\n\n| |    |- |> |\||<b>|<!--|\[a\]\(b\)|@ab|#1|&#64;|__a__|\x22|a){0,12}") {
            let mut page = Page::default();
            page.paragraph(&text(&source, 100));
            page.table("T", ["a", "b"], [[line(&source, 100), code(&source)]].into_iter());
            page.list("End", [line(&source, 100)]);
            let body = page.finish();
            let mut in_code = false;
            let mut headings = 0;
            for event in pulldown_cmark::TextMergeStream::new(Parser::new_ext(&body, Options::ENABLE_TABLES)) {
                match event {
                    Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => in_code = !in_code,
                    Event::Text(text) if text.as_ref() == "End" => headings += 1,
                    Event::Text(text) if !in_code => prop_assert_eq!(defuse(&text), text.as_ref(), "{}", body),
                    Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => prop_assert!(false, "{body}"),
                    _ => {}
                }
            }
            prop_assert_eq!(headings, 1, "{}", body);
        }
    }
}
